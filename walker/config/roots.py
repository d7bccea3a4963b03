from walker.config.fields import FILES, LogRoot, Roots, roots_in

__all__ = ["FILES", "LogRoot", "Roots", "roots_in"]
