"""`play --page`: one offline page in which trained walkers run live. Its scripts are in `templates/`."""
