"""One model beside another: ANOVA, dropping and adding terms, refitting and collinearity."""
