"""The normal quantile behind every 95% interval."""

from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)
