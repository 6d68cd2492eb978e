"""Made-up cohorts, honest ones and ones with each kind of leak.

The outcome is `y`. A leak gives its table before and after, and rows of one patient share an index.
"""

import numpy as np
import pandas as pd

# The mean, the spread and the decimals of each measurement, and how much of it a person keeps.
MEASURES = {
    "age": (52, 13, 0, 1.0),
    "bmi": (28, 5, 1, 0.95),
    "sbp": (128, 17, 0, 0.7),
    "height": (168, 9, 0, 1.0),
    "waist": (96, 13, 0, 0.9),
    "hdl": (1.35, 0.33, 2, 0.85),
    "glucose": (5.5, 0.8, 1, 0.6),
    "triglycerides": (140, 70, 0, 0.7),
    "platelets": (250, 60, 0, 0.8),
    "creatinine": (78, 17, 0, 0.85),
    "alt": (25, 13, 0, 0.6),
    "uric_acid": (5.4, 1.3, 1, 0.8),
}
FOREIGN = ["alter", "imc", "收缩压", "talla", "vyötärö", "лпвп", "şeker", "中性脂肪", "plaquettes"]


def _measured(names, scores):
    columns = {}
    for name, score in zip(names, scores.T, strict=True):
        mean, spread, decimals, _ = MEASURES[name]
        skewed = mean * np.exp(score * spread / mean)
        columns[name] = (mean + spread * score if name == "age" else skewed).round(decimals)
    return pd.DataFrame(columns)


def people(random, rows, *, width=None, signal=None):
    """A table, and the standard scores behind its measurements."""
    names = list(MEASURES)[: width or random.integers(4, 13)]
    shared = random.normal(size=(rows, 2)) @ random.uniform(-0.55, 0.55, (2, len(names)))
    scores = shared + random.normal(size=shared.shape)
    scores = (scores / scores.std(axis=0)).clip(-2.6, 4)
    table = _measured(names, scores).assign(sex=random.choice(["female", "male"], rows))
    risk = scores @ random.normal(size=len(names))
    risk *= (random.uniform(0, 1.5) if signal is None else signal) / risk.std()
    odds = np.exp(risk + random.uniform(-2.2, -0.3))
    return table.assign(y=(random.random(rows) < odds / (1 + odds)).astype(int)), scores


def honest(random, rows):
    """With what real tables have that a careless audit would take for a leak."""
    table, scores = people(random, rows, signal=random.uniform(0, 2.5))
    y, chosen = table.y.to_numpy(), lambda share=0.35: random.random() < share
    for number in range(random.integers(0, 7)):
        rate = random.uniform(0.02, 0.3) * np.where(y, random.uniform(1, 3), 1)
        table[f"history_{number}"] = (random.random(rows) < rate).astype(int)
    if chosen():
        table["sbp"] = np.where(random.random(rows) < 0.6, table.sbp.round(-1), table.sbp)
    if chosen():
        table["drinks"] = (
            random.exponential(9, rows) * (random.random(rows) < 0.5 - y / 6)
        ).round()
    if chosen():
        table["crp"] = random.lognormal(y / 2, 1).round(1).clip(0.5)
    if chosen():
        table["deprivation"] = (100 * random.random(rows) ** np.where(y, 1.4, 1)).round()
    if chosen():
        table["income"] = random.lognormal(10.3, 0.6, rows).round(random.choice([-2, 0, 2]))
    if chosen():
        table["site"] = site = random.integers(1, random.choice([4, 12, 40]), rows)
        table["bmi"] = (table.bmi + random.normal(0, 1.5, 40)[site]).round(1)
    if chosen(0.2):
        table["household"] = home = random.integers(1000, 1000 + rows // 2, rows)
        table["rooms"] = random.integers(1, 8, 1000 + rows)[home]
        table["rent"] = random.integers(30, 200, 1000 + rows)[home] * 10
    if chosen(0.2):  # A questionnaire.
        answers = np.digitize(scores, [-1, -0.3, 0.4, 1.2][: random.integers(1, 5)])
        table = pd.DataFrame(answers).add_prefix("q").assign(sex=table.sex, y=y)
    for name in table.columns.drop("y"):
        if chosen(0.2):
            rate = random.uniform(0.02, 0.35) * np.where(y, random.uniform(0.6, 1.6), 1)
            fill = table[name].median() if name in MEASURES and chosen() else np.nan
            table[name] = table[name].mask(random.random(rows) < rate, fill)
    return table


def _visits(random, rows):
    visits = random.integers(2, 6)
    clean, scores = people(random, rows // visits, signal=random.uniform(0, 1))
    who = np.repeat(np.arange(len(clean)), random.integers(1, 2 * visits, len(clean)))
    names = list(MEASURES)[: scores.shape[1]]
    drift = random.uniform(0.1, 1) * np.sqrt([1.002 - MEASURES[name][3] for name in names])
    table = _measured(names, scores[who] + drift * random.normal(size=scores[who].shape))
    return clean, table.set_index(who).assign(sex=clean.sex, y=clean.y), who


def visits_with_a_key(random, rows):
    clean, table, who = _visits(random, rows)
    key = random.choice(10**6, len(clean), replace=False) if random.random() < 0.5 else clean.index
    return clean, table.assign(hospital_number=np.asarray(key)[who])


def visits_without_a_key(random, rows):
    return _visits(random, rows)[:2]


def noisy_visits(random, rows):
    """With no key, and with a few measurements that vary much from one visit to the next."""
    visits, width = random.integers(2, 4), random.integers(4, 8)
    clean, scores = people(random, rows // visits, width=width, signal=random.uniform(0, 1))
    who = np.repeat(np.arange(len(clean)), visits)
    drift = np.r_[0.1, random.uniform(0.2, 0.7, width - 1)] * random.normal(size=scores[who].shape)
    table = _measured(list(MEASURES)[:width], scores[who] + drift)
    return clean, table.set_index(who).assign(sex=clean.sex, y=clean.y)


def entered_twice(random, rows):
    clean = people(random, rows * 2 // 3, signal=random.uniform(0, 1))[0]
    again = clean.sample(frac=random.uniform(0.2, 1), random_state=random)
    return clean, pd.concat([clean, again.assign(age=again.age + 1, bmi=again.bmi.round())])


def oversampled(random, rows):
    from imblearn import over_sampling

    clean = people(random, rows, signal=random.uniform(0, 1))[0]
    clean = clean.assign(sex=(clean.sex == "male").astype(int))
    clean = clean[(clean.y == 0) | (random.random(rows) < 0.6)]
    method = random.choice(["SMOTE", "BorderlineSMOTE", "ADASYN", "RandomOverSampler"])
    sampler = getattr(over_sampling, method)(random_state=0)
    table, y = sampler.fit_resample(clean.drop(columns="y").astype(float), clean.y)
    if random.random() < 0.6:
        table = table.round({"sex": 0} | {name: each[2] for name, each in MEASURES.items()})
    return clean, table.assign(y=y)


def filled_by_outcome(random, rows):
    clean = people(random, rows)[0]
    table, centre = clean.copy(), random.choice(["mean", "median"])
    for name in random.choice(clean.columns[1:-2], random.integers(1, 4), replace=False):
        clean[name] = clean[name].mask(random.random(rows) < random.uniform(0.1, 0.5))
        fills = clean.groupby("y")[name].transform(centre)
        table[name] = clean[name].fillna(fills.round(MEASURES[name][2] + random.choice([0, 3])))
    return clean, table


def treatments(random, rows):
    clean = people(random, rows)[0]
    table = clean.copy()
    for name in ["metformin", "gliclazide", "insulin_dose", "sitagliptin"][: random.integers(2, 5)]:
        rate = np.where(clean.y, random.uniform(0.15, 0.6), random.uniform(0, 0.04))
        dose = random.integers(4, 60, rows) if "dose" in name else 1
        table[name] = dose * (random.random(rows) < rate)
    return clean, table


def rule_or_formula(random, rows):
    clean = people(random, rows)[0]
    first, second = random.normal(size=(2, rows))
    if random.random() < 0.5:  # Either test makes a case.
        first, second = first.clip(max=1.6), second.clip(max=1.6)
        which = random.random(rows) < 0.5
        first = np.where(clean.y & which, 1.7 + random.exponential(0.7, rows), first)
        second = np.where(clean.y & ~which, 1.7 + random.exponential(0.7, rows), second)
    else:  # Their difference does.
        second = first + np.where(clean.y, 1, -1) * random.exponential(0.3, rows)
    return clean, clean.assign(fasting=(6 + first).round(2), later=(9 + 2 * second).round(2))


def follow_up_time(random, rows):
    clean, scores = people(random, rows)
    onset = random.exponential(random.uniform(12, 40) * np.exp(-0.4 * scores[:, 0]))
    leaves = random.uniform(random.choice([0.5, 2, 6]), 10, rows)
    clean["y"] = (onset < leaves).astype(int)
    time = (np.minimum(onset, leaves) * random.choice([12, 365])).round() + 1
    return clean, clean.assign(follow_up=time)


LEAKS = [
    *(visits_with_a_key, visits_without_a_key, entered_twice, oversampled),
    *(filled_by_outcome, treatments, rule_or_formula, follow_up_time, noisy_visits),
]


def disguised(random, table):
    """In another order, and under neutral or foreign headers."""
    names = [name for name in table.columns if name != "y"]
    stems = FOREIGN if random.random() < 0.5 else ["v"]
    new = {name: f"{stems[n % len(stems)]}{n}" for n, name in enumerate(names)}
    return table.sample(frac=1, random_state=random).rename(columns=new)
