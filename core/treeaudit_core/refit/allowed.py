"""Everything that a file can cause to be imported and run for a refit. No request widens it."""

from ..model.operations import CURVES

BOOSTERS = ("xgboost", "lightgbm")

_BY_MODULE = {
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier "
    "ExtraTreeRegressor",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor BaggingClassifier BaggingRegressor AdaBoostClassifier AdaBoostRegressor "
    "GradientBoostingClassifier GradientBoostingRegressor HistGradientBoostingClassifier "
    "HistGradientBoostingRegressor IsolationForest VotingClassifier VotingRegressor "
    "StackingClassifier StackingRegressor",
    "sklearn.multiclass": "OneVsRestClassifier",
    "sklearn.calibration": "CalibratedClassifierCV",
    "sklearn.pipeline": "Pipeline FeatureUnion",
    "sklearn.compose": "ColumnTransformer TransformedTargetRegressor",
    "sklearn.preprocessing": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler OneHotEncoder "
    "OrdinalEncoder TargetEncoder KBinsDiscretizer FunctionTransformer PowerTransformer "
    "QuantileTransformer PolynomialFeatures Normalizer Binarizer",
    "sklearn.impute": "SimpleImputer MissingIndicator KNNImputer",
    "sklearn.impute._iterative": "IterativeImputer",  # its public name needs an opt-in import
    "sklearn.decomposition": "PCA TruncatedSVD",
    "sklearn.feature_selection": "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe "
    "GenericUnivariateSelect VarianceThreshold SelectFromModel RFE chi2 f_classif f_regression "
    "r_regression mutual_info_classif mutual_info_regression",
    "sklearn.linear_model": "LogisticRegression Lasso LinearRegression Ridge RidgeCV BayesianRidge "
    "LogisticRegressionCV",
    "sklearn.model_selection": "KFold StratifiedKFold FixedThresholdClassifier "
    "TunedThresholdClassifierCV ShuffleSplit StratifiedShuffleSplit",
    "sklearn.feature_extraction": "DictVectorizer",
    "sklearn.feature_extraction.text": "CountVectorizer TfidfVectorizer TfidfTransformer",
    "sklearn.neighbors": "NearestNeighbors",
    "imblearn.pipeline": "Pipeline",
    "imblearn.ensemble": "BalancedRandomForestClassifier BalancedBaggingClassifier "
    "EasyEnsembleClassifier RUSBoostClassifier",
    "imblearn.over_sampling": "RandomOverSampler SMOTE SMOTENC SMOTEN BorderlineSMOTE SVMSMOTE "
    "KMeansSMOTE ADASYN",
    "imblearn.under_sampling": "RandomUnderSampler NearMiss TomekLinks EditedNearestNeighbours "
    "RepeatedEditedNearestNeighbours AllKNN CondensedNearestNeighbour OneSidedSelection "
    "NeighbourhoodCleaningRule InstanceHardnessThreshold ClusterCentroids",
    "imblearn.combine": "SMOTEENN SMOTETomek",
    "xgboost": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "numpy": " ".join(["float32 float64 int8 int16 int32 int64 uint8 bool", *CURVES]),
    "builtins": "float int bool",
}
# From "package.name", as a file spells it, to the module that we import it from.
ALLOWED = {
    f"{module.partition('.')[0]}.{name}": module
    for module, names in _BY_MODULE.items()
    for name in names.split()
}


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Settings that concern the machine and not the model. The file's values are never used.
OVERRIDDEN = {
    "n_jobs": 1,
    "memory": None,
    "warm_start": False,
    "oob_score": False,
    "callbacks": None,
    "device": None,
    "verbosity": 0,
    "early_stopping_rounds": None,
    "eval_metric": None,
    "copy": True,
    "check_inverse": False,
}
IGNORED = _names(
    "verbose silent num_threads num_thread nthread nthreads use_label_encoder metric metrics "
    "device_type gpu_id predictor first_metric_only early_stopping_min_delta metric_freq "
    "is_provide_training_metric histogram_pool_size disable_default_eval_metric"
)
# LightGBM has several names for most settings.
EARLY_STOPPING = _names(
    "early_stopping_rounds early_stopping_round early_stopping n_iter_no_change"
)
LIGHTGBM_ROUNDS = ("num_boost_round", "num_rounds", "num_round", "num_trees", "num_iterations")

BOOSTER_SEEDS = _names(
    "seed random_seed bagging_seed feature_fraction_seed data_random_seed drop_seed extra_seed"
)
# LightGBM's and XGBoost's free-form settings can name files and hosts, so they are listed.
BOOSTER_EXTRAS = BOOSTER_SEEDS.union(
    LIGHTGBM_ROUNDS,
    _names(
        """
        alpha bagging_by_query bagging_fraction bagging_freq bin_construct_sample_cnt
        boost_from_average boosting cat_l2 cat_smooth categorical_feature cegb_penalty_split
        cegb_tradeoff colsample_bynode data_sample_strategy deterministic drop_rate enable_bundle
        eta extra_trees fair_c feature_contri feature_fraction feature_fraction_bynode
        feature_pre_filter force_col_wise force_row_wise huber_slope interaction_constraints
        is_enable_sparse is_unbalance l1_regularization l2_regularization lambda lambda_l1 lambda_l2
        linear_lambda linear_tree max_bin max_bin_by_feature max_cat_threshold max_cat_to_onehot
        max_delta_step max_drop max_leaves min_data min_data_in_bin min_data_in_leaf
        min_data_per_group min_gain_to_split min_samples_leaf min_split_loss
        min_sum_hessian_in_leaf monotone_constraints monotone_constraints_method monotone_penalty
        neg_bagging_fraction normalize_type num_class one_drop other_rate path_smooth
        poisson_max_delta_step pos_bagging_fraction quantile_alpha rate_drop reg_sqrt sample_type
        scale_pos_weight shrinkage_rate sigmoid skip_drop sub_feature sub_row top_rate
        tweedie_variance_power unbalance uniform_drop use_missing xgboost_dart_mode zero_as_missing
        """
    ),
)

# The largest value of each setting that multiplies the work of one fit.
CEILINGS = {
    "n_estimators": 20_000,
    "max_iter": 20_000,
    "num_parallel_tree": 1_000,
    "num_class": 10_000,
    "cv": 20,
    "n_splits": 20,
    "thresholds": 10_000,
    "Cs": 100,
    "degree": 4,
    "ngram_range": 10,
    "n_bins": 10_000,
    "n_quantiles": 100_000,
    "max_bin": 65_536,
    "max_bin_by_feature": 65_536,
    "num_leaves": 131_072,
    "max_leaves": 10_000_000,
    "max_leaf_nodes": 10_000_000,
    "iterated_power": 100,
    "n_iter": 100,
    "n_oversamples": 1_000,
    "max_samples": 10_000_000,
    "sampling_strategy": 10_000_000,
}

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
