destination: .build/site
template:
  bootstrap: 5

reference:
  - title: Compare models and sizes
    contents: [vs_forward, vs_step, vs_candidates, vs_subsets, vs_size, vs_average, vs_lasso, vs_criteria]
  - title: Find redundant and important terms
    contents: [vs_vif, vs_condition, vs_screen, vs_importance, vs_top]
  - title: Build a tariff or a score
    contents: [vs_shape, vs_interactions, vs_effects, vs_bands]
  - title: Use a selection
    contents: [vs_terms, summary.vs_selection, step_varselr]
  - title: Defend a selection
    contents: [vs_cv, vs_calibration, vs_stability, vs_infer, vs_metrics, vs_audit, vs_report]
  - title: Prepare data
    contents: [varselr-models, vs_compress, vs_normalize]
  - title: Plots
    contents: [starts_with("plot.")]
  - title: Options and conditions
    contents: [varselr-package]

articles:
  - title: Guides
    navbar: ~
    contents: [varselr, course, rating, clinical, step]

news:
  cran_dates: false
