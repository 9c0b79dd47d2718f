//! One tree of a forest, whichever package grew it.

/// A tree as a host lends it. Nodes and variables count from 0, and a leaf's children are 0.
pub struct TreeTable<'a> {
    pub left: &'a [f64],
    pub right: &'a [f64],
    /// The child that takes missing values, where that is not the left one; or empty.
    pub missing: &'a [f64],
    pub variable: &'a [f64],
    /// The largest value that goes left, a bit for each category that goes right, or a leaf's
    /// prediction.
    pub value: &'a [f64],
    /// The leaves' class probabilities, one after another; or empty.
    pub probabilities: &'a [f64],
    /// How often each row was drawn to grow the tree; empty if the rows are all new to it.
    pub in_bag: &'a [f64],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Threshold,
    ThresholdMissingRight,
    Categories,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub value: f64,
    /// In a leaf, its place among the leaves, and 0.
    children: [u32; 2],
    pub variable: usize,
    kind: Kind,
}

impl Node {
    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.children[1] == 0
    }

    pub fn leaf_number(&self) -> usize {
        self.children[0] as usize
    }

    /// Categories count from 1. A missing one goes with the first, as in ranger.
    #[inline]
    fn goes_right(&self, x: f64) -> bool {
        match self.kind {
            Kind::Categories => {
                (self.value as u64).checked_shr((x as u32).saturating_sub(1)).unwrap_or(0) & 1 == 1
            }
            Kind::Threshold => x > self.value,
            Kind::ThresholdMissingRight => (x > self.value) | x.is_nan(),
        }
    }

    #[inline]
    pub fn child(&self, x: f64) -> u32 {
        self.children[usize::from(self.goes_right(x))]
    }
}

pub fn read_nodes(table: &TreeTable, is_categorical: &[bool]) -> Vec<Node> {
    let mut leaves = 0;
    let node = |i: usize| {
        let (children, value) = ([table.left[i] as u32, table.right[i] as u32], table.value[i]);
        if children == [0, 0] {
            leaves += 1;
            return Node { value, children: [leaves - 1, 0], variable: 0, kind: Kind::Threshold };
        }
        // This also rules out loops.
        assert!(children.iter().all(|&child| child as usize > i), "children follow their parent");
        let kind = if is_categorical[table.variable[i] as usize] {
            Kind::Categories
        } else if table.missing.get(i) == Some(&table.right[i]) {
            Kind::ThresholdMissingRight
        } else {
            Kind::Threshold
        };
        Node { value, children, variable: table.variable[i] as usize, kind }
    };
    (0..table.left.len()).map(node).collect()
}
