import os

from hypothesis import HealthCheck, settings

# FOLDWISE_FRESH_CASES=5000 runs 5000 random cases per property, instead of 100 seeded ones.
RANDOM_CASE_COUNT = int(os.environ.get("FOLDWISE_FRESH_CASES", "0"))
# FOLDWISE_SEEDED_CASES=20 runs 20 seeded ones.
SEEDED_CASE_COUNT = int(os.environ.get("FOLDWISE_SEEDED_CASES", "100"))
settings.register_profile(
    "foldwise",
    max_examples=RANDOM_CASE_COUNT or SEEDED_CASE_COUNT,
    derandomize=not RANDOM_CASE_COUNT,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("foldwise")
os.environ["MPLBACKEND"] = "Agg"
