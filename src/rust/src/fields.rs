//! Typed reads from R's named lists. Slices are borrowed from the call's arguments, which R keeps
//! alive until the call returns.

use extendr_api::AsTypedSlice;
use extendr_api::prelude::{Conversions, List, Rinternals, Robj};

/// A named list. An absent field is `NULL`.
pub struct Fields(Vec<(&'static str, Robj)>);

impl From<List> for Fields {
    fn from(list: List) -> Self {
        Self(list.iter().collect())
    }
}

impl From<Robj> for Fields {
    fn from(list: Robj) -> Self {
        list.as_list().expect("fields come in a list").into()
    }
}

impl Fields {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|field| field.0 == name && !field.1.is_null())
    }

    pub fn get(&self, name: &str) -> Robj {
        self.0
            .iter()
            .find(|field| field.0 == name)
            .map_or_else(|| ().into(), |field| field.1.clone())
    }

    fn required<T>(&self, name: &str, read: impl FnOnce(Robj) -> Option<T>) -> T {
        read(self.get(name))
            .unwrap_or_else(|| panic!("field `{name}` is absent or of the wrong type"))
    }

    pub fn list(&self, name: &str) -> List {
        self.required(name, |value| value.as_list())
    }

    pub fn optional_list(&self, name: &str) -> impl Iterator<Item = Robj> + use<> {
        self.get(name).as_list().into_iter().flat_map(|list| list.values())
    }

    /// An absent flag is not set.
    pub fn is_set(&self, name: &str) -> bool {
        self.has(name) && self.flag(name)
    }

    pub fn fields(&self, name: &str) -> Self {
        self.list(name).into()
    }

    pub fn optional_number(&self, name: &str) -> Option<f64> {
        let value = self.get(name);
        value.as_real().or(value.as_integer().map(f64::from))
    }

    pub fn number(&self, name: &str) -> f64 {
        self.required(name, |_| self.optional_number(name))
    }

    /// `Inf` becomes the largest count.
    pub fn count(&self, name: &str) -> usize {
        self.number(name) as usize
    }

    pub fn flag(&self, name: &str) -> bool {
        self.required(name, |value| value.as_bool())
    }

    pub fn text(&self, name: &str) -> String {
        self.required(name, |value| value.as_str().map(String::from))
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.required(name, |value| value.as_string_vector())
    }

    pub fn integers<'a>(&self, name: &str) -> &'a [i32] {
        self.required(name, |value| value.as_integer_slice())
    }

    pub fn indices(&self, name: &str) -> Vec<usize> {
        self.integers(name).iter().map(|&index| index as usize - 1).collect()
    }

    pub fn optional_reals<'a>(&self, name: &str) -> Option<&'a [f64]> {
        self.has(name).then(|| self.reals(name))
    }

    pub fn reals<'a>(&self, name: &str) -> &'a [f64] {
        self.required(name, |value| value.as_typed_slice())
    }
}
