"""Other samplers, trained on datasets of one length, which is an easier task than fmcore's.

Each has `train(theta, rows, deadline)`, and `sample(rows, draw_count)`, which takes
[dataset, observation, column] and returns [dataset, draw, parameter].
"""
