website:
  sidebar:
    contents:
      - section: Guide
        contents:
          - guide/getting_started.ipynb
          - guide/methods.md
          - guide/tables.ipynb
          - guide/conditions.ipynb
          - guide/big_data.md
          - guide/coming_from.md
          - guide/reference.md
          - guide/figures.md
          - guide/limits.md
          - guide/glossary.md
      - section: Tutorials
        contents:
          - auto: tutorials/*.ipynb
      - section: Algorithms
        contents:
          - mining/stucco/00_stucco.ipynb
          - mining/search/00_search.ipynb
          - mining/summary/00_summary.ipynb
          - mining/drivers/00_drivers.ipynb
          - mining/tar3/00_treatments.ipynb
          - mining/metrics/00_changes.ipynb
          - mining/baskets/00_itemsets.ipynb
          - mining/baskets/01_association.ipynb
          - mining/baskets/03_shortlist.ipynb
          - mining/baskets/04_recommend.ipynb
          - mining/baskets/02_minwal.ipynb
          - trees/single/00_impurity.ipynb
          - trees/single/01_tree.ipynb
          - trees/single/02_pruning.ipynb
          - trees/single/03_to_rules.ipynb
          - trees/ensembles/00_boosting.ipynb
          - trees/ensembles/01_adaboost.ipynb
          - trees/ensembles/03_forest.ipynb
          - trees/ensembles/04_rotation.ipynb
          - trees/evaluation/00_evaluation.ipynb
      - section: Internals
        contents:
          - guide/contributing.md
          - 00_package.ipynb
          - 01_datasets.ipynb
          - section: Core
            contents:
              - section: Runtime
                contents:
                  - auto: core/runtime/*.ipynb
              - section: Reading
                contents:
                  - auto: core/reading/*.ipynb
              - section: Rules
                contents:
                  - auto: core/rules/*.ipynb
              - section: Survey
                contents:
                  - auto: core/survey/*.ipynb
          - section: Mining
            contents:
              - section: Table
                contents:
                  - auto: mining/table/*.ipynb
              - section: Search
                contents:
                  - auto: mining/search/*.ipynb
              - section: Summary
                contents:
                  - auto: mining/summary/*.ipynb
              - section: STUCCO
                contents:
                  - auto: mining/stucco/*.ipynb
              - section: TAR3
                contents:
                  - auto: mining/tar3/*.ipynb
              - section: Metrics
                contents:
                  - auto: mining/metrics/*.ipynb
              - section: Drivers
                contents:
                  - auto: mining/drivers/*.ipynb
              - section: Baskets
                contents:
                  - auto: mining/baskets/*.ipynb
          - section: Trees
            contents:
              - section: Grower
                contents:
                  - auto: trees/grower/*.ipynb
              - section: Estimator
                contents:
                  - auto: trees/estimator/*.ipynb
              - section: Single
                contents:
                  - auto: trees/single/*.ipynb
              - section: Ensembles
                contents:
                  - auto: trees/ensembles/*.ipynb
              - section: Evaluation
                contents:
                  - auto: trees/evaluation/*.ipynb
          - section: Views
            contents:
              - section: Plots
                contents:
                  - auto: views/plots/*.ipynb
              - section: Widgets
                contents:
                  - auto: views/widgets/*.ipynb
              - section: Explorer
                contents:
                  - auto: views/explorer/*.ipynb
              - section: Report
                contents:
                  - auto: views/report/*.ipynb
