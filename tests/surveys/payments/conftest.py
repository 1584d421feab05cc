from tests.surveys.recruiters.hiring import market, mturk, only_loopback, prolific

__all__ = ["market", "mturk", "only_loopback", "prolific"]
