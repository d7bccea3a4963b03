"""What one worker does with a rollout: the network, rewards, advantages, algorithms, and their back ends."""
