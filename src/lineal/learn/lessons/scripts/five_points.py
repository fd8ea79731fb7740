"""Five points.

One small line, found three ways: by sums, by matrices and by reflections. Then the code that ran.
"""

# %% [markdown]
# ## Make some data
#
# When you make the data yourself, you know the right answer. Here the truth is $y = 2 + 3x$, and
# we add noise with a standard deviation of 3. `Rng(50)` draws what R draws after `set.seed(50)`.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lineal

x = np.arange(1, 6)
y = 2 + 3 * x + lineal.Rng(50).rnorm(5, 0, 3)
points = pd.DataFrame({"x": x, "y": y})
print(points.round(2))

# %% [markdown]
# ## Fit a line
#
# Read `y ~ x` as "y depends on x". The intercept comes without asking.

# %%
fit = lineal.lm("y ~ x", points)
print(fit.display())

# %% [markdown]
# We get 3.99 and 2.04, not 2 and 3. Nothing has gone wrong: five noisy points do not pin a line
# down, and the standard errors in `coef.se` say so. The bands in the picture say the same.

# %%
fit.plot_fit()

# %% [markdown]
# ## First way: sums
#
# Of all lines, this one has the smallest sum of squared vertical misses. Finding it takes only
# sums, and with five points you can check each on paper.

# %%
print(fit.explain("formulas"))

# %% [markdown]
# ## Second way: matrices
#
# Watch for the same sums. They turn up again as the cells of two small matrices.

# %%
print(fit.explain("matrices"))

# %% [markdown]
# That is one line of NumPy, and the same line fits any number of predictors.

# %%
X = np.column_stack([np.ones(5), x])
print(np.linalg.inv(X.T @ X) @ X.T @ y)

# %% [markdown]
# ## Third way: reflections
#
# Good software does not use that line, because on hard data it loses digits. R makes $X$ into a
# triangle instead. With five rows you can see every number as it happens.

# %%
print(fit.explain("qr"))

# %% [markdown]
# ## The code that ran
#
# Nothing is hidden. Here are the calls from `lm` down to the compiled libraries, and their source.

# %%
print(fit.explain("source"))

# %% [markdown]
# ## Try it
#
# Change the seed, and see how far the slope moves: about one standard error. Then use 500 points
# over the same range. The standard error should fall to about a tenth.

# %%
plt.show()
