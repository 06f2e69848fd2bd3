"""What each traced step stores, so that a field from a later scikit-learn is not passed over."""

from ...errors import listing
from ...model.features import OpaqueStep
from ..state import State
from .step_input import StepInput

_CHECKED_UP_TO = (1, 10)  # the last scikit-learn whose source the readers were compared with

_COMMON = """n_features_in_ feature_names_in_ copy n_jobs verbose random_state _sklearn_version
    _sklearn_output_config _metadata_request"""
_JOINING = "transformer_weights verbose_feature_names_out _transformers_feature_names_out"
_ENCODING = """categories categories_ _infrequent_enabled _infrequent_indices
    _default_to_infrequent_mappings"""
_CODING = f"{_ENCODING} dtype handle_unknown max_categories min_frequency"
_IMPUTING = "missing_values add_indicator indicator_ fill_value keep_empty_features"
_SCORING = "score_func scores_ pvalues_"
_ELIMINATING = """estimator estimator_ importance_getter n_features_ n_features_to_select ranking_
    step support_ step_n_features_ step_ranking_ step_scores_ step_support_"""
_BY_STEP = {
    "Pipeline": "steps memory transform_input",
    "FrozenEstimator": "estimator",
    "ColumnTransformer": f"""{_JOINING} transformers transformers_ remainder sparse_threshold
        sparse_output_ output_indices_ force_int_remainder_cols _columns _n_features _remainder
        _name_to_fitted_passthrough _transformer_to_input_indices""",
    "FeatureUnion": f"{_JOINING} transformer_list",
    "OneHotEncoder": f"""{_CODING} drop drop_idx_ feature_name_combiner sparse sparse_output
        _drop_idx_after_grouping _n_features_outs""",
    "OrdinalEncoder": f"{_CODING} encoded_missing_value unknown_value _missing_indices",
    "TargetEncoder": f"""{_ENCODING} classes_ cv encodings_ shuffle smooth target_mean_ target_type
        target_type_""",
    "KBinsDiscretizer": """bin_edges_ dtype encode n_bins n_bins_ quantile_method strategy subsample
        _encoder""",
    "DictVectorizer": "dtype feature_names_ separator sort sparse vocabulary_",
    "SimpleImputer": f"{_IMPUTING} statistics_ strategy _fill_dtype _fit_dtype",
    "IterativeImputer": f"""{_IMPUTING} estimator imputation_order imputation_sequence_
        initial_imputer_ initial_strategy max_iter max_value min_value n_features_with_missing_
        n_iter_ n_nearest_features random_state_ sample_posterior skip_complete tol _estimator
        _is_empty_feature _max_value _min_value""",
    "MissingIndicator": """error_on_new features features_ missing_values sparse _n_features
        _precomputed""",
    "StandardScaler": "mean_ n_samples_seen_ scale_ var_ with_mean with_std",
    "RobustScaler": "center_ quantile_range scale_ unit_variance with_centering with_scaling",
    "MaxAbsScaler": "clip max_abs_ n_samples_seen_ scale_",
    "MinMaxScaler": """clip data_max_ data_min_ data_range_ feature_range min_ n_samples_seen_
        scale_""",
    "FunctionTransformer": """accept_sparse check_inverse feature_names_out func inv_kw_args
        inverse_func kw_args validate""",
    "SelectKBest": f"{_SCORING} k",
    "SelectPercentile": f"{_SCORING} percentile",
    "SelectFpr": f"{_SCORING} alpha",
    "SelectFdr": f"{_SCORING} alpha",
    "SelectFwe": f"{_SCORING} alpha",
    "GenericUnivariateSelect": f"{_SCORING} mode param",
    "VarianceThreshold": "threshold variances_",
    "SelectFromModel": """estimator estimator_ importance_getter max_features max_features_
        norm_order prefit threshold""",
    "RFE": _ELIMINATING,
    "RFECV": f"{_ELIMINATING} cv cv_results_ min_features_to_select scoring",
    "SequentialFeatureSelector": """cv direction estimator n_features_to_select
        n_features_to_select_ scoring support_ tol""",
}
FIELDS = {kind: frozenset(f"{_COMMON} {names}".split()) for kind, names in _BY_STEP.items()}

# The values of the settings that choose what a step does to a row.
_CHOICES: dict[tuple[str, str], tuple[object, ...]] = {
    ("OneHotEncoder", "handle_unknown"): ("error", "ignore", "infrequent_if_exist", "warn"),
    ("OrdinalEncoder", "handle_unknown"): ("error", "use_encoded_value"),
    ("TargetEncoder", "target_type_"): ("continuous", "binary", "multiclass"),
    ("KBinsDiscretizer", "encode"): ("ordinal", "onehot", "onehot-dense"),
    ("MissingIndicator", "sparse"): ("auto", True, False),
    ("MinMaxScaler", "clip"): (True, False),
    ("MaxAbsScaler", "clip"): (True, False),
}


def checked(title: str, state: State, outputs: StepInput) -> StepInput:
    """``outputs``, with a note or closed to rows if the step stores something that is not known.

    An unknown setting that a later scikit-learn has switched on closes it. In a version that was
    checked, an unknown field can only be one that the model's author added, so a note is enough.
    """
    is_later = state.version > _CHECKED_UP_TO
    unknown = sorted(set(state.keys()) - FIELDS[state.kind])
    unknown = [name for name in unknown if is_later or not name.startswith("_")]
    blocking = [
        name
        for name in unknown
        if is_later and name == name.strip("_") and not any(state[name] is v for v in (None, False))
    ]
    blocking += [
        f"{name}={state[name]}"
        for (kind, name), values in _CHOICES.items()
        if kind == state.kind and name in state and state[name] not in values
    ]
    if blocking:
        why = f"it has the setting {listing(blocking)}, which this release does not know"
        outputs.context.note("step_not_run", f"Rows cannot pass step {title}, because {why}.")
        features = tuple(outputs.source) if isinstance(outputs.source, list) else None
        names = features and [feature.name for feature in features]
        return outputs.through(OpaqueStep(title, features, None, why), names or None)
    if unknown:
        outputs.context.note(
            "unknown_step_field",
            f"Step {title} stores {listing(unknown)}, which this release does not know and "
            "ignores. If that changes what the step does, paths and predictions here are wrong, "
            "so compare some with the model's own.",
        )
    return outputs
