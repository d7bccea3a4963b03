"""Moved."""

from walker.learning.episodes import play_to_the_end

play_episodes = play_to_the_end
