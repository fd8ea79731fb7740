"""What each bundled data set holds, and where its figures were published."""

CATALOGUE = {
    "airquality": (
        "Ozone (ppb), sunlight (langleys), wind (mph) and temperature (°F) in New York on each "
        "day from May to September 1973, with gaps.",
        "New York State Department of Conservation and the US National Weather Service; in J. M. "
        "Chambers, W. S. Cleveland, B. Kleiner and P. A. Tukey (1983), Graphical Methods for Data "
        "Analysis, Wadsworth.",
    ),
    "Animals": (
        "Body weight (kg) and brain weight (g) of 28 species, three of them dinosaurs.",
        "P. J. Rousseeuw and A. M. Leroy (1987), Robust Regression and Outlier Detection, Wiley, "
        "57.",
    ),
    "anscombe": (
        "Four sets of 11 points with the same regression line.",
        "F. J. Anscombe (1973), Graphs in statistical analysis, The American Statistician 27, "
        "17-21.",
    ),
    "attitude": (
        "How clerks in 30 departments of one firm rated their supervisors: the percentage of "
        "favourable answers, overall and on six points.",
        "S. Chatterjee and B. Price (1977), Regression Analysis by Example, Wiley.",
    ),
    "birthwt": (
        "Birth weight (g) of 189 babies, whether it was under 2.5 kg, and the mother's age, "
        "weight (lb), smoking and medical history.",
        "Baystate Medical Center, 1986; in D. W. Hosmer and S. Lemeshow (1989), Applied Logistic "
        "Regression, Wiley.",
    ),
    "cars": (
        "How far (ft) cars of the 1920s took to stop, by their speed (mph).",
        "M. Ezekiel (1930), Methods of Correlation Analysis, Wiley.",
    ),
    "ChickWeight": (
        "Weight (g) of 50 chicks on four diets, followed from hatching to day 21.",
        "M. Crowder and D. Hand (1990), Analysis of Repeated Measures, Chapman and Hall.",
    ),
    "chickwts": (
        "Weight (g) of 71 chicks after six weeks on one of six feeds.",
        "Anonymous (1948), Biometrika 35, 214.",
    ),
    "CO2": (
        "Carbon dioxide taken up by 12 grass plants at seven concentrations, by origin and by "
        "whether they were chilled.",
        "C. Potvin, M. J. Lechowicz and S. Tardif (1990), Ecology 71, 1389-1400.",
    ),
    "Duncan": (
        "Prestige, income and education of 45 US occupations around 1950, each as a percentage.",
        "O. D. Duncan (1961), A socioeconomic index for all occupations, in A. J. Reiss (ed.), "
        "Occupations and Social Status, Free Press.",
    ),
    "esoph": (
        "Counts of oesophageal cancer cases and of controls in Ille-et-Vilaine, by ordered bands "
        "of age, alcohol and tobacco.",
        "N. E. Breslow and N. E. Day (1980), Statistical Methods in Cancer Research, volume 1, "
        "IARC.",
    ),
    "faithful": (
        "Length of 272 eruptions of the Old Faithful geyser, and the wait between eruptions, in "
        "minutes.",
        "W. Härdle (1991), Smoothing Techniques with Implementation in S, Springer.",
    ),
    "forbes": (
        "Boiling point of water (°F) and air pressure (inches of mercury) at 17 places in the "
        "Alps and Scotland.",
        "J. D. Forbes (1857); in S. Weisberg (1980), Applied Linear Regression, Wiley.",
    ),
    "hills": (
        "Record time (minutes), distance (miles) and climb (ft) of 35 Scottish hill races in "
        "1984. Knock Hill's time is thought to be an hour too long.",
        "A. C. Atkinson (1986), Aspects of diagnostic regression analysis, Statistical Science 1, "
        "397-402.",
    ),
    "infert": (
        "Earlier induced and spontaneous abortions of 83 women with secondary infertility, and of "
        "their matched controls.",
        "D. Trichopoulos, N. Handanos, J. Danezis, A. Kalandidi and V. Kalapothaki (1976), "
        "British Journal of Obstetrics and Gynaecology 83, 645-650.",
    ),
    "InsectSprays": (
        "Insects counted on 72 plots, each treated with one of six sprays.",
        "G. Beall (1942), The transformation of data from entomological field experiments, "
        "Biometrika, 243-262.",
    ),
    "iris": (
        "Length and width (cm) of the sepals and petals of 150 irises of three species.",
        "Measured by E. Anderson; in R. A. Fisher (1936), The use of multiple measurements in "
        "taxonomic problems, Annals of Eugenics 7, 179-188.",
    ),
    "janka": (
        "Density and Janka hardness of 36 Australian timbers.",
        "E. J. Williams (1959), Regression Analysis, Wiley.",
    ),
    "LifeCycleSavings": (
        "Savings rate of 50 countries in the 1960s, with their shares of young and old, income a "
        "head and its growth.",
        "A. Sterling (1977); in D. A. Belsley, E. Kuh and R. E. Welsch (1980), Regression "
        "Diagnostics, Wiley.",
    ),
    "longley": (
        "US employment from 1947 to 1962 and six nearly collinear economic series, in R's units.",
        "J. W. Longley (1967), Journal of the American Statistical Association 62, 819-841.",
    ),
    "mammals": (
        "Body weight (kg) and brain weight (g) of 62 species of mammal.",
        "T. Allison and D. V. Cicchetti (1976), Sleep in mammals, Science 194, 732-734.",
    ),
    "mtcars": (
        "Miles per gallon of 32 cars of 1973-74, with their engine, gearing, weight (1,000 lb) "
        "and quarter-mile time.",
        "Motor Trend (1974); in H. V. Henderson and P. F. Velleman (1981), Biometrics 37, 391-411.",
    ),
    "npk": (
        "Yield of peas (lb a plot) with and without nitrogen, phosphate and potash, in six blocks "
        "that confound the three-way interaction.",
        "An Imperial College exercise sheet; in W. N. Venables and B. D. Ripley (2002), Modern "
        "Applied Statistics with S, Springer.",
    ),
    "penguins": (
        "Bill and flipper size (mm), mass (g) and sex of 344 penguins of three species in the "
        "Palmer Archipelago, with gaps.",
        "Palmer Station Antarctica LTER and K. B. Gorman (2020), Environmental Data Initiative.",
    ),
    "PlantGrowth": (
        "Dry weight of 30 plants under a control and two treatments.",
        "A. J. Dobson (1983), An Introduction to Statistical Modelling, Chapman and Hall.",
    ),
    "Prestige": (
        "Prestige score of 102 Canadian occupations, with their years of education, income "
        "(dollars) and percentage of women in 1971.",
        "Census of Canada (1971), volume 3, part 6; and B. Blishen, W. Carroll and C. Moore.",
    ),
    "quine": (
        "Days that 146 children in Walgett, New South Wales, were absent from school, by ethnic "
        "group, sex, age group and pace of learning.",
        "S. Quine; in M. Aitkin (1978), Journal of the Royal Statistical Society A 141, 195-223.",
    ),
    "stackloss": (
        "Ammonia lost (tenths of a percent) on 21 days at a nitric acid plant, by air flow, water "
        "temperature and acid strength.",
        "K. A. Brownlee (1960), Statistical Theory and Methodology in Science and Engineering, "
        "Wiley.",
    ),
    "swiss": (
        "Fertility in 47 French-speaking Swiss districts around 1888, with five social measures "
        "as percentages.",
        "F. van de Walle; in F. Mosteller and J. W. Tukey (1977), Data Analysis and Regression, "
        "Addison-Wesley.",
    ),
    "ToothGrowth": (
        "Length of tooth-forming cells in 60 guinea pigs, by dose of vitamin C (mg a day) and "
        "whether it came as orange juice.",
        "C. I. Bliss (1952), The Statistics of Bioassay, Academic Press.",
    ),
    "trees": (
        "Diameter (inches, in the column Girth), height (ft) and timber (cubic ft) of 31 black "
        "cherry trees.",
        "H. A. Meyer (1953), Forest Mensuration, Penns Valley Publishers.",
    ),
    "warpbreaks": (
        "Breaks in the yarn on 54 looms, by two kinds of wool and three tensions.",
        "L. H. C. Tippett (1950), Technological Applications of Statistics, Wiley.",
    ),
    "whiteside": (
        "Gas burnt each week in one English house (1,000 cubic ft) and the temperature outside "
        "(°C), before and after it was insulated.",
        "D. Whiteside; in D. J. Hand and others (1993), A Handbook of Small Data Sets, Chapman "
        "and Hall.",
    ),
    "women": (
        "Mean weight (lb) of American women in their thirties at each height (inches).",
        "The World Almanac and Book of Facts (1975).",
    ),
}
