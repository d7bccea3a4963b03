"""What every layer may use: safe writes, signals, progress, and facts about the machine."""
