"""From a line to a logit.

A straight line through 0s and 1s, where it goes wrong, and how logistic regression mends it.
"""

# %% [markdown]
# ## A response of 0s and 1s
#
# Of 32 cars tested in 1974, 13 had a manual gearbox: `am` is 1 for those, and 0 for the rest.
# `wt` is the weight, in thousands of pounds. The mean of 0s and 1s is the share of 1s, so a line
# through them estimates a probability.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lineal

cars = lineal.dataset("mtcars")
line = lineal.lm("am ~ wt", cars)
line.plot_fit()

# %% [markdown]
# Heavier cars were less often manual, and the line shows that. But ask it about the ends.

# %%
ends = {"wt": [1.5, 3, 5]}
print(line.predict(ends).round(2))

# %% [markdown]
# No probability is above 1 or below 0. And no line can avoid that, unless it is flat.
#
# ## Find a scale with no ends
#
# A probability $p$ of 0.8 means odds of $p / (1 - p) = 4$: four to one. Odds have no upper limit,
# and their logarithm, the logit, has no lower limit either.

# %%
p = np.array([0.01, 0.2, 0.5, 0.8, 0.99])
odds = p / (1 - p)
print(pd.DataFrame({"p": p, "odds": odds, "logit": np.log(odds)}).round(2))

# %% [markdown]
# ## Put the line on that scale
#
# We cannot take the logit of the data, since that of 0 or 1 is infinite. So `glm` takes the logit
# of the mean to be straight. Carried back to probabilities, the line becomes an S.

# %%
logit = lineal.glm("am ~ wt", cars, family="binomial")
logit.plot_fit()

# %% [markdown]
# Now every prediction is a probability.

# %%
print(logit.predict(ends, type="response").round(3))

# %% [markdown]
# ## Read the coefficients
#
# They are log odds, which nobody thinks in. Turn them into factors.

# %%
print(logit.explain("design"))

# %% [markdown]
# ## It is still least squares
#
# A row whose probability is near a half pins the logit down best, so it should count most. But
# the probabilities come from the fit. The way out is to guess, fit a weighted line, and repeat.

# %%
print(logit.explain("reweighting"))

# %% [markdown]
# ## Try it
#
# Add `hp` to the formula, and see how far `deviance()` falls. Then try `am ~ wt + qsec`, and ask
# `check()` why it has no estimates: a fit can be too good.

# %%
plt.show()
