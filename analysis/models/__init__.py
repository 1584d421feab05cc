from analysis.models.report import StoredReport
from analysis.models.surrogate import StoredSurrogate, SurrogateRater

__all__ = ["StoredReport", "StoredSurrogate", "SurrogateRater"]
