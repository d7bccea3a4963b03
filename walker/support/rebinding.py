from walker.support.overrides import with_globals

__all__ = ["with_globals"]
