"""Models of other libraries that the tests compare with."""

from sklearn.linear_model import LogisticRegression


def logistic(c, **options):
    """Penalised by scikit-learn's own keyword, which is `alpha` from 1.10 and `C` before."""
    penalty = {"alpha": 1 / c} if "alpha" in LogisticRegression().get_params() else {"C": c}
    return LogisticRegression(**penalty, **options)
