// R looks for this symbol. Calling into Rust from it also keeps the linker from
// discarding the static library.

void R_init_varselr_extendr(void *dll);
void register_extendr_panic_hook(void);

void R_init_varselr(void *dll) {
    register_extendr_panic_hook();
    R_init_varselr_extendr(dll);
}
