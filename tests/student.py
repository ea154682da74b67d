"""A student with a calculator, who works a handout's exercises from the page alone."""

import html
import re
from dataclasses import dataclass
from fractions import Fraction

FIGURE = r"−?\d(?:[\d,]*\d)?(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?%?"
LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")


def text(page):
    """What a reader sees, with a fraction as `(top)/(bottom)`."""
    page = re.sub(r"<(style|svg).*?</\1>", "", page, flags=re.S)
    page = re.sub(r"<mfrac><mrow>(.*?)</mrow><mrow>(.*?)</mrow></mfrac>", r"(\1)/(\2)", page)
    page = re.sub(r"</(td|th|p|div)>", " ", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())


def value(figure):
    typed = figure.replace(" × 10", "e").translate(LOWERED)
    return Fraction(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)


def rounds_to(worked, figure):
    """Whether the figure is right to its last digit. The closing zeros of a whole number may be rounding."""
    digits, _, power = figure.removesuffix("%").partition(" × 10")
    digits = digits.translate(LOWERED).lstrip("-")
    place = -len(digits.partition(".")[2]) if "." in digits else len(digits) - max(len(digits.rstrip("0")), 3)
    place = place if "." in digits else max(place, 0)
    unit = Fraction(10) ** (place + int(power.translate(LOWERED) or 0) - 2 * figure.endswith("%"))
    return worked == 0 if value(figure) == 0 else abs(worked - value(figure)) <= unit / 2 * (1 + 1e-9)


def calculated(step):
    typed = re.sub(rf"(?:^−)?{FIGURE.removeprefix('−?')}", lambda found: f"[{value(found[0])}]", step)
    assert re.fullmatch(r"[\d\[\]()/+−×√ -]+", typed), step
    typed = re.sub(r"\[(.*?)\]", r"Fraction('\1')", re.sub(r"√(\[.*?\])", r"\1**0.5", typed))
    try:
        return eval(typed.replace("−", "-").replace("×", "*"), {"Fraction": Fraction})
    except ZeroDivisionError:
        return "undefined"


def formulas(page):
    """Each as its name and then its steps."""
    return [
        text(one).split(" =") for one in re.findall(r'<div class="formula">(.*?)</div>', page, flags=re.S)
    ]


def is_right(worked, result):
    if "undefined" in (worked, result):
        return worked == result
    return (
        rounds_to(worked * 100, result.removesuffix(" points"))
        if "points" in result
        else rounds_to(worked, result)
    )


@dataclass
class Exercise:
    question: str
    lesson: str
    answer: str
    lessons: str

    def find(self, pattern, where=None):
        """The figures that stand where the pattern has `#`."""
        found = re.search(pattern.replace("#", f"({FIGURE})"), where or self.question)
        return [value(figure) for figure in found.groups()]

    def table(self, caption, where=None):
        """Its headings and then its rows."""
        found = re.search(rf"<caption>{caption}.*?</table>", where or self.lesson, flags=re.S)[0]
        rows = re.findall(r"<tr>(.*?)</tr>", found, flags=re.S)
        return [list(map(text, re.findall(r"<t[hd]\b.*?</t[hd]>", row, flags=re.S))) for row in rows]

    def counts(self):
        """TP, FP, FN and TN, of each set in the question or else of the confusion matrix."""
        sets = re.findall("TP = (#), FP = (#), FN = (#) and TN = (#)".replace("#", FIGURE), self.question)
        if sets:
            return [list(map(value, one)) for one in sets]
        boxes = (rf"# \w+ \w+ \({box}\)" for box in ("TP", "FP", "FN", "TN"))
        return [[self.find(box, text(self.lessons))[0] for box in boxes]]

    def gives(self, *worked):
        results = [steps[-1] for steps in formulas(self.answer)]
        assert len(results) == len(worked)
        assert all(map(is_right, worked, results)), (self.question, worked, results)

    def says(self, words):
        assert words in text(self.answer), self.question


def exercises(page):
    lessons, key = page.split('<section id="answers">')
    answers = dict(
        re.findall(r'<div class="answer"><b>([\d.]+)</b>(.*?)(?=<div class="answer">|\Z)', key, flags=re.S)
    )
    for lesson in lessons.split("<section"):
        for number, question in re.findall(r"<b>Exercise ([\d.]+)</b>(.*?)</div>", lesson, flags=re.S):
            yield Exercise(text(question), lesson, answers[number], lessons)


def over(top, bottom):
    return top / bottom if bottom else "undefined"


METHODS = {}


def method(cue):
    return lambda work: METHODS.setdefault(cue, work)


def work(exercise):
    """Returns the cue that the exercise was known by. One that no method fits is an error."""
    (cue,) = (cue for cue in METHODS if cue in exercise.question)
    METHODS[cue](exercise)
    return cue


@method("Under the trivial rule")
def _(it):
    flagged = re.search(r"What share of all .*? were (.*?)\? ", text(it.lessons))[1]
    it.says("100% and 100%" if f"are {flagged}. The trivial rule" in text(it.lesson) else "0% and 0%")


@method("This is the selection rate")
def _(it):
    ((tp, fp, fn, tn),) = it.counts()
    it.gives((tp + fp) / (tp + fp + fn + tn))


@method("negative predictive value")
@method("the right decision? The audit")
def _(it):
    it.gives(*(tn / (tn + fn) for _, _, fn, tn in it.counts()))


@method("Find each group’s accuracy")
def _(it):
    it.gives(*((tp + tn) / (tp + fp + fn + tn) for tp, fp, fn, tn in it.counts()))


@method("the accuracy and the precision")
def _(it):
    ((tp, fp, fn, tn),) = it.counts()
    it.gives((tp + tn) / (tp + fp + fn + tn), tp / (tp + fp))


@method("mark the point on the ROC curve")
def _(it):
    ((tp, fp, fn, tn),) = it.counts()
    it.gives(tp / (tp + fn), fp / (fp + tn))
    rows = it.table("The same scores")[1:]
    passed = [row[0][0] for row in rows if value(row[0][3:]) > it.find("threshold of #")[0]]
    ahead = [row[0][0] for row in rows[len(passed) :]]
    it.says(
        f"between {passed[-1]} and {ahead[0]}"
        if passed and ahead
        else f"past {passed[-1]}"
        if passed
        else "before A"
    )


@method("A fault subtracts")
def _(it):
    auc = re.search(rf"In our data the AUC.*? is ({FIGURE})", text(it.lesson))[1]
    it.says(f"still {auc}, because the order has not changed. Recall is 0%")


@method("One band")
def _(it):
    if "holds" in it.question:
        cases, positives = it.find("holds # .*, and # of them")
        it.gives(positives / cases)
    if "interval" in it.question:
        score, low, high = it.find("score of #.* interval is # to #")
        it.says("Yes" if low <= score <= high else "too much" if score > high else "too little")


@method("Use the formula to find their precision")
def _(it):
    base, recall, fpr = it.find(r"is #\. Suppose.* recall \(#\).* rate \(#\)")
    precision = base * recall / (base * recall + (1 - base) * fpr)
    it.gives(precision)
    other = it.table("Two groups in our data")[-1][-1]
    it.says("too close" if rounds_to(precision, other) or precision < value(other) else "No: ")
    it.says(f"it is {other}.")


@method("What is the cost per case")
def _(it):
    ((tp, fp, fn, tn),) = it.counts()
    alarm, miss = it.find("positive costs # and a false negative costs #", text(it.lesson))
    cost, before = (alarm * fp + miss * fn) / (tp + fp + fn + tn), formulas(it.lesson)[0][-1]
    it.gives(cost)
    it.says("the same as" if rounds_to(cost, before) else "lower" if cost < value(before) else "higher")


@method("Use the table to find the difference in")
def _(it):
    (_, *models), _, (_, first, second), *_ = it.table("Two models")
    difference = value(second) - value(first)
    it.gives(difference)
    low, high = it.find("difference is # to #")
    it.says("excludes zero" if low * high > 0 else "reaches zero")
    if difference:
        rises_is_good = re.search("in (accuracy|AUC|recall)", it.question) is not None
        it.says(f"“{models[(difference > 0) == rises_is_good]}” looks better")


@method("Take the second from the first")
def _(it):
    first, second = it.find("is # for .*, and # for")
    it.gives(first - second)


@method("Which setting in the table")
def _(it):
    rows = it.table("[^<]*lower is better")[1:]
    least = min(value(row[2]) for row in rows)
    assert any(f"{row[0]}, whose" in text(it.answer) for row in rows if value(row[2]) == least)
    assert ("along with" in it.answer) == (sum(value(row[2]) == least for row in rows) > 1)


@method("the trivial rule’s own RMSE")
def _(it):
    it.gives(it.find(r"=1−\(.*?\)/\(#\)", text(it.lesson).split("trivial rule’s MSE)")[1])[0] ** 0.5)


@method("Find the commonest mistake")
def _(it):
    (_, *names), *rows = it.table("True classes")
    cells = {(row[0], name): value(cell) for row in rows for name, cell in zip(names, row[1:], strict=True)}
    actual, predicted, cases = re.search(f"“(.*?)” for “(.*?)”: ({FIGURE})", text(it.answer)).groups()
    assert value(cases) == cells[actual, predicted] == max(n for (a, b), n in cells.items() if a != b)
    if "What share" in it.question:
        share = re.search(f"which is ({FIGURE})", text(it.answer))[1]
        assert rounds_to(value(cases) / sum(cells[actual, name] for name in names), share)


@method("its precision and F1")
def _(it):
    if "TP =" in it.question:
        ((tp, fp, fn, _),) = it.counts()
    else:
        name = re.search("“(.*?)”", it.question)[1]
        (_, *names), *rows = it.table("True classes", it.lessons)
        at, cells = names.index(name), [list(map(value, row[1:])) for row in rows]
        tp = cells[at][at]
        fp, fn = sum(row[at] for row in cells) - tp, sum(cells[at]) - tp
    it.gives(over(tp, tp + fp), 2 * tp / (2 * tp + fp + fn))


@method("put limits on the overall selection rate")
def _(it):
    (threshold,), rows = it.find("were #"), it.table("Selection rates")[1:]
    least = ["0%", *(row[1] for row in rows if value(row[0]) > threshold)][-1]
    most = [*(row[1] for row in rows if value(row[0]) < threshold), "100%"][0]
    it.says(f"between {least} and {most}")


@method("the first group’s impact ratio")
def _(it):
    rates = it.find("is # for .*, and # for")
    own, top = (1 - rate for rate in rates) if "taken from 100%" in it.lesson else rates
    it.gives(own / top)
    it.says("Yes" if own / top < Fraction(4, 5) else "No")


@method("Find its mean error and its MAE")
def _(it):
    figures = it.find("predicts #, # and # where the true values are #, # and #")
    errors = [predicted - true for predicted, true in zip(figures[:3], figures[3:], strict=True)]
    it.says(f"mean error is {sum(errors) / 3},")
    it.says(f"= {sum(map(abs, errors)) / 3}.")


@method("Find its MAE, RMSE and MAPE")
def _(it):
    error, *true = it.find("is # too high.* are # and #")
    it.says(f"both {error},")
    it.says(f"= {float(sum(error / one for one in true) / 2):.1%}")


@method("its accuracy and its macro recall")
def _(it):
    sizes = it.find("of #, # and # cases")
    it.says(f"Accuracy is {float(sizes[0] / sum(sizes)):.0%}")
    it.says(f"macro recall is {1 / len(sizes):.1%}")


@method("five-fold cross-validation")
def _(it):
    (cases,) = it.find("on # cases")
    it.says(f"learns from {cases * 4 / 5} cases")


@method("Two made-up firms")
def _(it):
    hired, applicants, women = it.find("hire # of # applicants.* the other #")
    it.says(f"{200 * women / applicants}% of women")
    it.says(f"{200 * (hired - women) / applicants}% of men")


@method("In the made-up college")
def _(it):
    easy, hard = (it.find(r"\(#\)", row[2])[0] for row in it.table("Applicants admitted")[1:3])
    to_easy, to_hard = it.find("# the easy course and # the hard")
    it.gives(to_easy * easy + to_hard * hard)


@method("Would you watch precision or recall")
def _(it):
    assert re.search(r"\(a\) Recall.*\(b\) Precision", text(it.answer))
