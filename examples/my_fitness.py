"""A fitness of your own, which wants a walker with a given leg area:

python main.py evolve --shared_policy --fitness examples/my_fitness.py:given_leg_area
"""

LEG_AREA = 1.6  # square metres; the stock legs have 1.088


def given_leg_area(episodes):
    """The return keeps it walking, and each per cent of error in the area costs 5 points."""
    return episodes.returns.mean() - 500 * abs(episodes.leg_area / LEG_AREA - 1)
