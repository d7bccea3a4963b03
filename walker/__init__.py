from walker.envs.courses import register_envs
register_envs()
