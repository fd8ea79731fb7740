"""Anscombe's quartet.

Four data sets with the same fit and four different stories. Why you must always look.
"""

# %% [markdown]
# ## Four equal fits
#
# In 1973 Frank Anscombe made up four sets of eleven points. Fit a line to each.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import lineal

anscombe = lineal.dataset("anscombe")
fits = {k: lineal.lm(f"y{k} ~ x{k}", anscombe) for k in (1, 2, 3, 4)}
numbers = {k: [*f.coef(), f.sigma(), f.summary().r_squared] for k, f in fits.items()}
print(pd.DataFrame(numbers, ["intercept", "slope", "sigma", "R²"]).round(2))

# %% [markdown]
# ## Four pictures
#
# A fit sees the data only through a few sums, and these sets have the same sums. You can see more.

# %%
figure, axes = plt.subplots(2, 2, sharex=True, sharey=True, layout="constrained")
for (k, fit), ax in zip(fits.items(), axes.flat, strict=True):
    ax.scatter(anscombe[f"x{k}"], anscombe[f"y{k}"])
    ax.set(title=f"Set {k}", xlabel=f"x{k}", ylabel=f"y{k}")
    fit.abline(ax, color="grey")

# %% [markdown]
# Only the first is a line with noise. The second is a curve. The third is a different line, and
# one stray point. In the fourth, a single point decides the slope.
#
# ## Residuals
#
# With many predictors you cannot plot the data, but you can always plot the residuals against the
# fitted values. The stories are still there.

# %%
figure, axes = plt.subplots(2, 2, figsize=(8, 6), layout="constrained")
for (k, fit), ax in zip(fits.items(), axes.flat, strict=True):
    fit.plot(which=1, id_n=1, ax=ax)
    ax.title.set_text(f"Set {k}")

# %% [markdown]
# ## Leverage
#
# But residuals miss the fourth story. The lone point pulls the line right through itself, so its
# residual is zero and it looks the best behaved of all. Leverage gives it away.

# %%
print(fits[4].explain("leverage"))

# %% [markdown]
# ## Let `check()` look
#
# It tests for the things that you have just seen. Use it beside the pictures, not in their place.

# %%
print(fits[1].check())

# %%
print(fits[2].check())

# %%
print(fits[3].check())

# %%
print(fits[4].check())

# %%
plt.show()
