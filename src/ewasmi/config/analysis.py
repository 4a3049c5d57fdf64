"""The keys of one analysis: its model, its imputation and its tests."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from ewasmi.config.base import OneOrMore
from ewasmi.config.exclusions import Exclusions
from ewasmi.config.variables import VariableSpec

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
    """The right-hand side of each site's regression, such as `age + sex + smoking`."""
    exposure: str
    """The variable that is tested."""
    variables: dict[str, VariableSpec] = Field(default={})
    """Types, levels and missing codes, for the variables whose values do not show them."""
    auxiliary: OneOrMore[str] = Field(default=[])
    """Variables that help to impute and are not in the model."""
    method: Method = "score_bins"
    """Which sites are in each imputation model."""
    imputer: Imputer = "bayesian"
    """`polyreg` gives the paper's draws, whose p-values are too small."""
    imputations: int = Field(100, ge=2, le=1000)
    """The number of imputed data sets."""
    bin_size: Count = "auto"
    """Sites in a bin. `auto` is a tenth of the samples, at most 150, and less if few are observed."""
    thinning: Count = "auto"
    """Sweeps of the chained equations for each data set kept. `auto` measures how fast they mix."""
    selection_alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise level of the complete-case hits that `naive`, `wu` and `wu_bins` select from."""
    delta: dict[str, float | dict[str, float]] = Field(default={})
    """A shift of a variable's imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`."""
    scale: Literal["as_given", "standardised", "m_value"] = "as_given"
    """The outcome's scale. `standardised` gives a site mean 0 and SD 1; `m_value` takes betas to logits."""
    outliers: Literal["keep", "iqr", "winsorise"] = "keep"
    """`iqr` sets values more than 3 interquartile ranges outside a site's quartiles missing."""
    winsorise_fraction: float = Field(0.005, gt=0, lt=0.5)
    """With `outliers: winsorise`, the share of each tail that is drawn in."""
    regression: Literal["least_squares", "sandwich", "robust"] = "least_squares"
    """`sandwich` is least squares with sandwich errors; `robust` is Huber's regression with HC0 errors."""
    sandwich: Literal["HC0", "HC1", "HC2", "HC3"] = "HC3"
    """The errors of `regression: sandwich` and of `method: ipw`."""
    principal_components: int = Field(0, ge=0, le=100)
    """Principal components of methylation to add to the model."""
    joint_test: Literal["auto", "wald", "D1", "D2"] = "auto"
    """`auto` is `wald` with at least 25 imputations for each exposure term, and otherwise `D1`."""
    alpha: float = Field(0.05, gt=0, le=1)
    """The family-wise error rate."""
    bonferroni_tests: Count = "auto"
    """`auto` is the sites tested; 482739 gives a subset the whole array's threshold."""
    seed: int = Field(1, ge=0)
    """The same seed gives the same results."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.method == "ipw" and self.regression == "robust":
            raise ValueError("`method: ipw` is weighted least squares. Choose another method or `regression`")
        if self.delta and self.method in ("ipw", "complete_case"):
            raise ValueError(f"`delta` shifts imputed values, and `method: {self.method}` imputes none")
        return self


class Analysis(Settings):
    """One of a config's analyses."""

    stratum: tuple[str, str] | None = None
    """The variable and the level that its samples have."""
