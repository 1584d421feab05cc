from analysis.models.surrogate import StoredSurrogate, SurrogateRater

__all__ = ["StoredSurrogate", "SurrogateRater"]
