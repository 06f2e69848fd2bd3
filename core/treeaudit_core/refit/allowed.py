"""Everything that a file can cause to be imported and run for a refit. No request widens it."""

from ..model.operations import CURVES

BOOSTERS = ("xgboost", "lightgbm")

_BY_MODULE = {
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier "
    "ExtraTreeRegressor",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor BaggingClassifier BaggingRegressor AdaBoostClassifier AdaBoostRegressor "
    "GradientBoostingClassifier GradientBoostingRegressor HistGradientBoostingClassifier "
    "HistGradientBoostingRegressor IsolationForest",
    "sklearn.calibration": "CalibratedClassifierCV",
    "sklearn.pipeline": "Pipeline FeatureUnion",
    "sklearn.compose": "ColumnTransformer TransformedTargetRegressor",
    "sklearn.preprocessing": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler OneHotEncoder "
    "OrdinalEncoder TargetEncoder KBinsDiscretizer FunctionTransformer PowerTransformer "
    "QuantileTransformer PolynomialFeatures Normalizer Binarizer",
    "sklearn.impute": "SimpleImputer MissingIndicator KNNImputer",
    "sklearn.decomposition": "PCA TruncatedSVD",
    "sklearn.feature_selection": "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe "
    "GenericUnivariateSelect VarianceThreshold SelectFromModel RFE chi2 f_classif f_regression "
    "r_regression mutual_info_classif mutual_info_regression",
    "sklearn.linear_model": "LogisticRegression Lasso LinearRegression Ridge",
    "sklearn.model_selection": "KFold StratifiedKFold",
    "xgboost": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "numpy": " ".join(["float32 float64 int8 int16 int32 int64 uint8", *CURVES]),
    "builtins": "float int",
}
# From "package.name", as a file spells it, to the module that we import it from.
ALLOWED = {
    f"{module.partition('.')[0]}.{name}": module
    for module, names in _BY_MODULE.items()
    for name in names.split()
}

# Settings that concern the machine and not the model. The file's values are never used.
OVERRIDDEN = {
    "n_jobs": 1, "memory": None, "warm_start": False, "oob_score": False, "callbacks": None,
    "device": None, "verbosity": 0, "early_stopping_rounds": None, "eval_metric": None,
    "copy": True, "check_inverse": False,
}  # fmt: skip
IGNORED = {"verbose", "silent", "num_threads", "nthread", "use_label_encoder", "metric"}

BOOSTER_SEEDS = {
    "seed", "random_seed", "bagging_seed", "feature_fraction_seed", "data_random_seed", "drop_seed",
    "extra_seed",
}  # fmt: skip
# LightGBM's and XGBoost's free-form settings can name files and hosts, so they are listed.
BOOSTER_EXTRAS = {
    "bagging_fraction", "bagging_freq", "feature_fraction", "feature_fraction_bynode", "lambda_l1",
    "lambda_l2", "min_data_in_leaf", "min_data_in_bin", "min_data_per_group", "min_gain_to_split",
    "min_sum_hessian_in_leaf", "max_bin", "max_delta_step", "is_unbalance", "scale_pos_weight",
    "monotone_constraints", "monotone_constraints_method", "extra_trees", "path_smooth", "alpha",
    "cat_smooth", "cat_l2", "max_cat_to_onehot", "max_cat_threshold", "zero_as_missing", "sigmoid",
    "use_missing", "boost_from_average", "tweedie_variance_power", "reg_sqrt", "eta",
    "deterministic", "force_col_wise", "force_row_wise", "drop_rate", "rate_drop", "skip_drop",
    "quantile_alpha", "huber_slope", *BOOSTER_SEEDS,
}  # fmt: skip

# The largest value of each setting that multiplies the work of one fit.
CEILINGS = {
    "n_estimators": 20_000, "max_iter": 20_000, "num_parallel_tree": 1_000, "cv": 20,
    "n_splits": 20, "degree": 4, "n_bins": 10_000, "n_quantiles": 100_000, "max_bin": 65_536,
    "num_leaves": 131_072, "max_leaf_nodes": 10_000_000, "iterated_power": 100, "n_iter": 100,
    "n_oversamples": 1_000, "max_samples": 10_000_000,
}  # fmt: skip

RENAMED = {"estimator": "base_estimator", "sparse_output": "sparse"}
RESPELLED = {
    ("criterion", "mse"): "squared_error",
    ("criterion", "mae"): "absolute_error",
    ("loss", "deviance"): "log_loss",
    ("loss", "auto"): "log_loss",
    ("loss", "binary_crossentropy"): "log_loss",
    ("loss", "categorical_crossentropy"): "log_loss",
    ("loss", "ls"): "squared_error",
    ("loss", "least_squares"): "squared_error",
    ("loss", "lad"): "absolute_error",
    ("loss", "least_absolute_deviation"): "absolute_error",
}
