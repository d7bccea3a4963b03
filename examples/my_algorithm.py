"""A whole learner of your own: PPO with a penalty on the KL divergence in place of the clip.

python main.py --algo examples/my_algorithm.py:KlPenalty
"""

TARGET_KL = 0.01


class KlPenalty:
    def __init__(self, config):
        self.config, self.penalty = config, 1.0

    def update(self, learner, experience):
        for batch in learner.minibatches(experience, self.config.minibatch_size):
            now = learner.evaluate(batch)
            log_ratio = now.log_probs - batch.log_probs
            kl = (log_ratio.expm1() - log_ratio).mean()
            policy_loss = self.penalty * kl - (log_ratio.exp() * batch.advantages).mean()
            value_loss = ((now.values - batch.returns) * batch.weights).square().mean()
            learner.step(policy_loss + self.config.value_loss_coef * value_loss + 0.1 * now.saturation_penalty.mean())
        self.penalty = min(max(self.penalty * (1.5 if kl > TARGET_KL else 1 / 1.5), 0.1), 100)

    # With these two, the penalty survives --resume.

    def snapshot(self):
        return {"penalty": self.penalty}

    def restore(self, snapshot):
        self.penalty = snapshot["penalty"]
