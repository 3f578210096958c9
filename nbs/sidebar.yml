website:
  sidebar:
    contents:
      - section: Guide
        contents:
          - guide/getting_started.ipynb
          - guide/methods.md
          - guide/tables.ipynb
          - guide/big_data.md
          - guide/coming_from.md
          - guide/reference.md
          - guide/figures.md
          - guide/limits.md
      - section: Tutorials
        contents:
          - auto: tutorials/*.ipynb
      - section: Algorithms
        contents:
          - mining/14_stucco.ipynb
          - mining/20_treatments.ipynb
          - mining/34_itemsets.ipynb
          - mining/33_weights.ipynb
          - mining/36_association.ipynb
          - trees/00_impurity.ipynb
          - trees/17_tree.ipynb
          - trees/12_pruning.ipynb
          - trees/20_boosting.ipynb
          - trees/21_adaboost.ipynb
          - trees/19_forest.ipynb
          - trees/23_rotation.ipynb
          - trees/25_evaluation.ipynb
      - section: Internals
        contents:
          - guide/contributing.md
          - 00_package.ipynb
          - 01_datasets.ipynb
          - section: Core
            contents:
              - auto: core/*.ipynb
          - section: Mining
            contents:
              - auto: mining/*.ipynb
          - section: Trees
            contents:
              - auto: trees/*.ipynb
          - section: Views
            contents:
              - auto: views/*.ipynb
