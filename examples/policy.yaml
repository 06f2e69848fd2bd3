# An example to copy and edit. Its numbers are illustrations: no regulator has set or approved them.
# A metric is the dotted path of a number in the audit report. docs/policy.md has the details.
checks:
  # Can a person read it?
  - {metric: model.totals.number_of_rules, max: 32}
  - {metric: model.complexity.weighted_average_explanation_size, max: 5}

  # Would other data give the same decisions and the same first question?
  # These need `training`. Without it they cannot be evaluated, and so do not pass.
  - {metric: stability.against_model.decision_agreement, min: 0.8}
  - {metric: stability.against_model.root_agreement, min: 0.8, severity: warn}

  # Rules that rest on fewer than ten training rows.
  - {metric: structure.thin_rules, max: 0, severity: warn}

# Raw columns that no split may depend on, however they were encoded.
forbidden_features: [sex]
