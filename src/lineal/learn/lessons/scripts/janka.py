"""The hardness of timber.

A real analysis from start to end: a line, what its numbers mean, what is wrong, a better model.
"""

# %% [markdown]
# ## The line
#
# The Janka hardness of a wood is the force that it takes to press a steel ball into it. That is
# awkward to measure, and density is easy. Can one predict the other? These 36 Australian timbers
# are from E. J. Williams, Regression Analysis (1959).

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lineal

janka = lineal.dataset("janka")
x, y, n = janka["dens"], janka["hardness"], len(janka)
fit = lineal.lm("hardness ~ dens", janka)
fit.plot_fit()

# %%
print(fit.summary())

# %% [markdown]
# One more unit of density goes with 57.5 more of hardness. The intercept would be the hardness at
# density 0, far outside the data, so there is no harm in its being negative. We will now make the
# main numbers in that summary ourselves.
#
# ## Slope and correlation
#
# The correlation $r$ has no units. Multiply it by $sd(y) / sd(x)$, and you have the slope.

# %%
r = x.corr(y)
print(np.round([r, r * y.std() / x.std()], 4))

# %% [markdown]
# So if both variables are scaled to have mean 0 and standard deviation 1, the slope is $r$ itself.

# %%
scaled = lineal.lm("scale(hardness) ~ scale(dens)", janka)
print(scaled.coef().round(4))

# %% [markdown]
# ## The reverse regression
#
# To predict density from hardness, you might solve the line for density. That is not the line that
# least squares gives.

# %%
print(fit.explain("reverse"))

# %% [markdown]
# ## Residuals
#
# A residual is the data less the line. Least squares always leaves residuals that add up to zero
# and have no correlation with $x$. If they did not, a better line would exist.

# %%
a, b = fit.coef()
e = y - (a + b * x)
print(np.abs([e.sum(), e.corr(x)]).round(8))

# %% [markdown]
# ## Standard errors and R² by hand
#
# The residuals measure the noise, $s$. The slope's standard error is that noise over the spread of
# $x$, and $R²$ is the share of the variance that is not left in the residuals. Find each of these
# in the summary above.

# %%
s = np.sqrt((e**2).sum() / (n - 2))
sxx = ((x - x.mean()) ** 2).sum()
se_slope = s / np.sqrt(sxx)
se_intercept = s * np.sqrt(1 / n + x.mean() ** 2 / sxx)
r_squared = 1 - e.var() / y.var()
by_hand = {"s": s, "SE(a)": se_intercept, "SE(b)": se_slope, "R²": r_squared}
print(pd.DataFrame(by_hand, ["by hand"]).round(4))

# %% [markdown]
# ## Diagnostics
#
# An $R²$ of 0.95 sounds like the end of the story. But if the model were right, the residuals would
# be a level band with no pattern. Look at the two pictures on the left.

# %%
fit.plot()

# %%
print(fit.check())

# %% [markdown]
# ## A better model
#
# The residuals bend, and they fan out. One change can cure both: suppose that hardness goes as a
# power of density, with errors that are a percentage. On logarithmic scales that is a line.

# %%
better = lineal.lm("log(hardness) ~ log(dens)", janka)
print(better.display())

# %%
better.plot()

# %%
print(better.check())

# %% [markdown]
# Hardness goes as density to the power 1.88, and a typical timber is 10% off that curve. Do not
# choose between the two models by $R²$, since their responses differ. Choose by the residuals.
# The new prediction intervals are narrow for light woods and wide for heavy ones, as the data is.

# %%
new = {"dens": [25, 45, 65]}
limits = np.exp(better.predict(new, interval="prediction"))
print(limits.round().set_axis(new["dens"]))

# %%
plt.show()
