"""The words that a page explains at its foot, if it uses them."""

from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE

# From a term to the text that gives it away, and its meaning.
TERMS = {
    "return": (
        "return",
        "The sum of an episode's rewards: points for moving forward, less the motors' cost, less 100 for a fall.",
    ),
    "score": (
        "score",
        "The mean return on Gymnasium's Box2D, with no action noise, on seeds that neither training nor selection saw.",
    ),
    "±": ("±", "After a score, the standard deviation of its episodes: their spread, not the score's uncertainty."),
    "solved": (
        "solved",
        f"A score of at least {SOLVED_SCORE:g}, over at least {SOLVED_EPISODES} episodes. "
        f"A dashed line marks {SOLVED_SCORE:g} on the charts.",
    ),
    "fitness": (
        "fitness",
        "What training and the search select by. It is measured with no action noise on the training simulator, and is "
        "the mean return unless --fitness names another measure. The best of many is partly luck, so it is no score.",
    ),
    "stagnated": (
        "stagnated",
        "Training ended the episode, because the walker advanced less than stagnation_distance metres in "
        "stagnation_window steps. A score has no such rule.",
    ),
    "timed out": ("timed out", "The episode reached its limit of steps before the end of the course."),
    "95% interval, low and high": (
        "95%",
        "The range, from low to high, in which the true mean plausibly lies, by Student's t. "
        "Few seeds make it wide, and one seed gives none.",
    ),
    "baseline": (
        "he baseline",
        "The stock body, or a loaded model's own, trained with the usual settings and no evolution. It shows whether "
        "the search gained anything.",
    ),
    "candidate": (
        "bred in generation",
        "One set of genes, with the number that it has in candidates.csv. The best are tested again in later "
        "generations, on new terrains. They keep their numbers here, and their fitness is that of the latest test.",
    ),
    "Pareto front": ("Pareto", "The candidates that no other beats on both fitness and cost."),
    "tied, worse": (
        'data-label="verdict"',
        "A scale is worse if its mean is below the highest by more than the noise between seeds, and otherwise tied.",
    ),
    "undertrained": (
        "undertrained",
        "At least half of its trainings had not learnt to walk, or were still learning fast when they ended.",
    ),
}


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, (sign, meaning) in TERMS.items() if sign in text}
