destination: .build/site
template:
  bootstrap: 5

reference:
  - title: Search
    contents: [vs_forward, vs_subsets, vs_step, vs_candidates]
  - title: Select from one fit
    contents: [vs_lasso, vs_importance, vs_top]
  - title: Diagnose and screen
    contents: [vs_criteria, vs_vif, vs_condition, vs_screen]
  - title: Use a selection
    contents: [vs_terms, summary.vs_selection, vs_audit]
  - title: Check the whole procedure
    contents: [vs_cv, vs_stability, vs_infer]
  - title: Data
    contents: [varselr-models, vs_compress, vs_normalize, vs_metrics]
  - title: Plots
    contents: [starts_with("plot.")]
  - title: Options and conditions
    contents: [varselr-package]

articles:
  - title: Guides
    navbar: ~
    contents: [varselr, course, rating, step]

news:
  cran_dates: false
