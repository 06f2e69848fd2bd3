# The numbers are illustrations: no regulator has set or approved them.
name: Example policy

checks:
  - id: few-rules
    description: A person can read the whole model.
    metric: model.totals.number_of_rules
    max: 32

  - id: predicts
    description: It ranks rows that it has not seen clearly better than chance, which scores 0.5.
    metric: performance.out_of_bag.roc_auc
    min: 0.65

  - id: same-decisions
    description: Other training data would give most people the same decision.
    metric: stability.against_model.decision_agreement
    min: 0.8

forbidden_features: [sex]
