"""The keys of one analysis: its model, its imputation and its tests."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from ewasmi.config.base import ConfigPath, OneOrMore
from ewasmi.config.exclusions import Exclusions
from ewasmi.config.variables import Conditions, VariableSpec

Method = Literal[
    "score_bins", "complete_case", "separate", "random_bins", "naive", "wu", "wu_bins", "pca", "ipw"
]
Imputer = Literal["bayesian", "polyreg"]
BINNED = ("score_bins", "random_bins", "wu_bins")
UNIMPUTED = ("complete_case", "ipw")


def _auto_or_count(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValueError:
        raise ValueError(f"give auto or a whole number of at least 1, not {value!r}") from None


Count = Annotated[Literal["auto"] | PositiveInt, WrapValidator(_auto_or_count)]


class Settings(Exclusions):
    """One analysis. These are also the keywords of `ewasmi.analyse`."""

    model: str
    """Each site's regression, as an R formula: `age + sex * smoking`, or `ill ~ methylation + age`."""
    exposure: str | list[str] = ""
    """What is tested: a variable, with all the terms that hold it, or one term, or a list of these."""
    contrasts: dict[str, str] = Field(default={})
    """Linear combinations of the exposure's columns, as in `{quit: smoking_current - smoking_former}`."""
    subset: Conditions = Field(default={})
    """Analyse only these samples, as in `{sex: male, age: {min: 18, max: 65}, site: [north, east]}`."""
    variables: dict[str, VariableSpec] = Field(default={})
    """Types, levels and missing codes, for the variables whose values do not show them."""
    auxiliary: OneOrMore[str] = Field(default=[])
    """Variables that help to impute and are not in the model."""
    method: Method = "score_bins"
    """How missing covariates are handled. Those other than the default are mainly for comparison."""
    imputer: Imputer = "bayesian"
    """How the paper's methods draw values. `polyreg` is the paper's own, and its p-values are too small."""
    imputations: int = Field(100, ge=2, le=1000)
    """The number of imputed data sets. `score_bins` uses it only for samples that lack several variables, and
    then takes at least 100."""
    bin_size: Count = "auto"
    """The number of sites in a bin. `auto` is a tenth of the samples, and at most 150. Under the paper's
    methods it is smaller if few samples have the variable."""
    thinning: Count = "auto"
    """The sweeps of the chained equations for each data set that is kept. `auto` sets it from their
    autocorrelation."""
    selection_alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise level of the complete-case hits that `naive`, `wu` and `wu_bins` select from."""
    delta: dict[str, float | dict[str, float]] = Field(default={})
    """A shift of a variable's imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`."""
    scale: Literal["as_given", "standardised", "m_value"] = "as_given"
    """The scale of methylation. `standardised` gives each site mean 0 and SD 1; `m_value` turns betas into
    log2(beta / (1 - beta))."""
    outliers: Literal["keep", "iqr", "winsorise"] = "keep"
    """`iqr` sets values more than 3 interquartile ranges outside a site's quartiles missing."""
    winsorise_fraction: float = Field(0.005, gt=0, lt=0.5)
    """With `outliers: winsorise`, the share of a site's values that is clipped in each tail."""
    regression: Literal["least_squares", "sandwich", "robust"] = "least_squares"
    """`sandwich` is least squares with sandwich errors; `robust` is Huber's regression with HC0 errors."""
    sandwich: Literal["HC0", "HC1", "HC2", "HC3"] | None = None
    """The errors of `regression: sandwich` and of `method: ipw`. By default, `HC3`."""
    principal_components: int = Field(0, ge=0, le=100)
    """The number of principal components of methylation to add to the model."""
    surrogate_variables: Literal["auto"] | Annotated[int, Field(ge=0, le=100)] = 0
    """The number of surrogate variables to add to the model. `auto` takes those that stand out from noise."""
    pedigree: ConfigPath | None = None
    """A pedigree with the samples' ids, which adds a polygenic effect."""
    pedigree_columns: dict[Literal["id", "father", "mother", "family", "mztwin"], str] = Field(default={})
    """The pedigree's column for each role, where its name is not a usual one."""
    moderated: bool = False
    """Whether to shrink the sites' variances towards each other, as limma's `eBayes` does."""
    tails: Literal["corrected", "normal"] = "corrected"
    """`corrected` keeps small p-values right for skewed data. `normal` gives those of lm, rlm and glm."""
    min_call_rate: float = Field(0, ge=0, le=1)
    """A site with values in a smaller share of the samples, after the outlier rule, gets no result."""
    joint_test: Literal["auto", "wald", "D1", "D2"] = "auto"
    """The joint test of the exposure's terms. `auto` is `wald`, except that the paper's methods take `D1` for
    several terms with fewer than 25 imputations for each."""
    alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise error rate."""
    bonferroni_tests: Count = "auto"
    """The number of tests that `alpha` is divided by. `auto` is the sites with a result; 482739 gives a
    subset the whole array's threshold."""
    seed: int = Field(1, ge=0)
    """The same seed gives the same results."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.method == "ipw" and self.regression == "robust":
            raise ValueError("`method: ipw` is weighted least squares. Choose another method or `regression`")
        if self.delta and self.method in ("ipw", "complete_case"):
            raise ValueError(f"`delta` shifts imputed values, and `method: {self.method}` imputes none")
        if self.moderated and (self.regression != "least_squares" or self.method == "ipw"):
            raise ValueError("`moderated` shrinks the variances of plain least squares, and of no other fit")
        for key, condition in self._idle_keys().items():
            # The complete cases are often run beside a method by changing that key alone.
            excused = (key, self.method) in product(("bin_size", "selection_alpha"), UNIMPUTED)
            excused |= key == "sandwich" and self.sandwich == "HC3" and self.regression != "robust"
            if not excused and getattr(self, key) != Settings.model_fields[key].default:
                raise ValueError(f"`{key}` has no effect {condition}. Remove it")
        return self

    def _idle_keys(self) -> dict[str, str]:
        """Return `idle_keys`, or nothing if these keys are handed down to models or methods."""
        return {} if any(getattr(self, key, None) for key in ("models", "methods")) else idle_keys(vars(self))


def idle_keys(keys: Mapping[str, Any]) -> dict[str, str]:
    """Return the keys that have no effect under these settings, each with a phrase that says why."""
    method, regression = (
        keys.get(key) or Settings.model_fields[key].default for key in ("method", "regression")
    )
    by_method = f"with `method: {method}`"
    idle = {
        "sandwich": (regression != "sandwich" and method != "ipw", f"with `regression: {regression}`"),
        "imputer": (
            method == "score_bins",
            f"{by_method}; it is for the paper's methods, such as `random_bins`",
        ),
        "bin_size": (method not in BINNED, by_method),
        "selection_alpha": (method not in ("naive", "wu", "wu_bins"), by_method),
        "delta": (method in UNIMPUTED, by_method),
        "pedigree_columns": (not keys.get("pedigree"), "without `pedigree`"),
        "winsorise_fraction": (keys.get("outliers") != "winsorise", "without `outliers: winsorise`"),
    }
    return {key: condition for key, (is_idle, condition) in idle.items() if is_idle}


class Analysis(Settings):
    """One of a config's analyses."""

    stratum: tuple[str, str] | None = None
    """The variable and the level that its samples have."""
