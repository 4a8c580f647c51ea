from tests.profiles.labelling import unfitted  # noqa: F401
