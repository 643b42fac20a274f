"""Reading a model from its text."""

from lmscli.algebra.evaluate import is_known
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import Expr, variables_in
from lmscli.calculus.regions.constraints import joined, with_signs
from lmscli.errors import InputError, LimitError, Source, suggestion
from lmscli.probability.model.arguments import value_of
from lmscli.probability.model.drawings import NAMES, draw
from lmscli.probability.model.joint import Model
from lmscli.probability.model.laws import KnownByMoments
from lmscli.probability.model.run_together import refuse_run_together
from lmscli.probability.model.validity import moments_fit_bounds
from lmscli.syntax.models import Definition, Drawing, Statement, parse_model
from lmscli.syntax.tree import Name, Node, Operation, children, names_in, walk
from lmscli.syntax.vocabulary import FUNCTIONS

MOST_VARIABLES = 500
_MOST_NODES = 100_000
_JOINT = frozenset({"Density", "Mass", "Elliptical"})


def read_model(source: Source) -> Model:
    """Read a model. Raises InputError if it is malformed, or is not a probability distribution."""
    return model_of(parse_model(source, NAMES), Model(text=source.text))


def model_of(statements: list[Statement], model: Model) -> Model:
    """Add statements to a model, which may already have some names, and return it. It fails as `read_model` does."""
    _check_names(statements, {*model.values, *model.parameters})
    assumed = _take_assumptions(statements)
    for statement in statements:
        if isinstance(statement, Drawing):
            _check_given(model, statement)
            draw(model, statement)
        else:
            model.values[statement.names[0].name] = value_of(model, statement.formula)
        _apply_assumptions(model, assumed, statement)
    return model


def quantity_in(model: Model, node: Node) -> Expr:
    """Translate a target or an observation. Raises InputError unless it is a random formula in the model's names."""
    for part in walk(node):
        if isinstance(part, Name) and not is_defined_in(model, part.name):
            refuse_product(model, part, node)
            raise unknown_name(model, part)
    if model.values.keys().isdisjoint(names_in(node)):
        raise InputError("This is not a random variable.", f"The model has {', '.join(model.values)}.", node.span)
    return value_of(model, node)


def is_defined_in(model: Model, name: str) -> bool:
    """Return whether the name is a variable, a symbol or a constant of the model, or has a value from elsewhere."""
    return name in model.values or name in model.parameters or name in model.constants or is_known(name)


def refuse_product(model: Model, name: Name, within: Node) -> None:
    """Raise InputError if an unknown name reads as a product of the model's names, as XY does."""
    refuse_run_together(name, within, {own: own for own in model.values}, {*model.parameters, *model.constants})


def unknown_name(model: Model, name: Name) -> InputError:
    """Return the error for a name that the model lacks, with the nearest name that it has."""
    hint = suggestion(name.name, model.values) or f"It has {', '.join(model.values)}."
    return InputError(f"The model has no variable {name.name}.", hint, name.span)


def _used_names(node: Node) -> list[Name]:
    """Return every name in a formula, but for the keywords of a family's parameters."""
    if isinstance(node, Name):
        return [node]
    parts = list(children(node))
    if getattr(node, "function", "if") not in (*FUNCTIONS, *_JOINT):
        parts = [part.operands[1] if isinstance(part, Operation) and part.operator == "=" else part for part in parts]
    return [name for part in parts for name in _used_names(part)]


def _check_names(statements: list[Statement], seen: set[str]) -> None:
    places: dict[str, int] = {}
    for place, statement in enumerate(statements):
        for name in statement.names:
            if name.name in places:
                raise InputError(f"{name.name} is defined twice.", "Give each variable its own name.", name.span)
            if name.name in FUNCTIONS and name.name not in ("beta", "gamma", "zeta"):
                raise InputError(f"{name.name} is a function.", "Give the variable another name.", name.span)
            places[name.name] = place
    if len(places) > MOST_VARIABLES:
        raise LimitError(f"The model has {len(places):,} variables, past the limit of {MOST_VARIABLES}.")
    used = [_used_names(s.formula if isinstance(s, Definition) else s.law) for s in statements]
    everywhere = {name.name for names in used for name in names}
    sizes: dict[str, int] = {}
    for place, (statement, names) in enumerate(zip(statements, used, strict=True)):
        is_joint = isinstance(statement, Drawing) and statement.law.function in _JOINT
        for name in names:
            if places.get(name.name, -1) > place or (places.get(name.name) == place and not is_joint):
                hint = "Move its statement earlier." if places[name.name] > place else "It cannot depend on itself."
                raise InputError(f"{name.name} is used before it is drawn or defined.", hint, name.span)
            if name.name not in places and name.name not in seen and not is_known(name.name):
                earlier = [other for other, own in places.items() if own < place]
                spellings = {other: other for other in earlier} | _own_spellings(statement)
                whole = statement.law if isinstance(statement, Drawing) else statement.formula
                refuse_run_together(name, whole, spellings, everywhere - places.keys())
                _doubt_symbol(name, earlier, everywhere, isinstance(statement, Definition))
            seen.add(name.name)
        if isinstance(statement, Definition):
            size = sizes[statement.names[0].name] = sum(sizes.get(name.name, 1) for name in names)
            if size > _MOST_NODES:
                message = f"Written out in full, this has more than the limit of {_MOST_NODES:,} parts."
                raise LimitError(message, span=statement.span)


def _check_given(model: Model, statement: Drawing) -> None:
    """Raise InputError unless the names after a bar are earlier variables, which settle all that the law depends on."""
    for name in statement.given:
        if name.name not in model.values:
            hint = suggestion(name.name, model.values) or f"Give {name.name} a statement of its own, before this one."
            raise InputError(f"{name.name} is given, but has not been drawn or defined.", hint, name.span)
    known = model.drawn_in(*(model.values[name.name] for name in statement.given))
    for name in _used_names(statement.law) if statement.given else ():
        if name.name in model.values and not model.drawn_in(model.values[name.name]) <= known:
            message = f"This law depends on {name.name}, which is not after the bar."
            raise InputError(message, f"Add {name.name} there, or leave out the bar.", name.span)


def _own_spellings(statement: Statement) -> dict[str, str]:
    """Map each way in which a density's formula may spell its own variables to the variable: x for X, in cx."""
    if not isinstance(statement, Drawing) or statement.law.function not in _JOINT:
        return {}
    own = [name.name for name in statement.names]
    present = [word for formula in statement.law.arguments[:1] for word in names_in(formula)]
    typed = {part.span.text for part in _used_names(statement.law) if part.name in own}
    may_be_small = set(own).isdisjoint(present) or any(map(str.islower, typed))
    return {name.lower(): name for name in own if may_be_small} | {name: name for name in own}


def _doubt_symbol(name: Name, earlier: list[str], everywhere: set[str], is_in_formula: bool) -> None:
    """Refuse, or caution about, a new symbol that may be a variable which was mistyped or never drawn."""
    scope, word = current(), name.name
    if assumed().mentions(word):
        return
    twin = next((other for other in earlier if other.casefold() == word.casefold()), None)
    if twin and twin not in everywhere and len(word) > 1:
        hint = f"Write {twin}. For a separate symbol choose another name."
        raise InputError(f"{word} is not the variable {twin}: capitals matter.", hint, name.span)
    if twin:
        scope.caution(f"{word} is taken as a fixed symbol, not as the variable {twin}.")
    elif is_in_formula and word[0].isupper():
        scope.caution(f"{word} is never drawn, so it is taken as a fixed symbol.")


def _take_assumptions(statements: list[Statement]) -> dict[Expr, frozenset[int]]:
    """Remove the assumptions about variables from those about parameters, and return them."""
    scope = current()
    names = {name.name for statement in statements for name in statement.names}
    scope.assumable |= names
    about_variables = {
        expr: signs for expr, signs in assumed().facts if any(free.name in names for free in expr.free_symbols)
    }
    scope.assumptions = assumed().without(about_variables)
    return about_variables


def _apply_assumptions(model: Model, assumed: dict[Expr, frozenset[int]], statement: Statement) -> None:
    for name in statement.names:
        own = model.values[name.name]
        for fact in [fact for fact in assumed if any(free.name == name.name for free in fact.free_symbols)]:
            if own not in model.places or not isinstance(model.draws[model.places[own]].law, KnownByMoments):
                hint = f'To condition on an event, use expect with --of "E[… | {name.name} > 0]".'
                raise InputError(f"--assume is for symbols and Any variables, and {name.name} is neither.", hint)
            signs = assumed.pop(fact)
            expr = fact.xreplace(
                {free: own for free in fact.free_symbols - variables_in(fact) if free.name == name.name}
            )
            assumed[expr] = signs
    for fact, signs in assumed.items():
        if variables_in(fact):
            model.bounds = joined(model.bounds, with_signs(fact, signs))
    if assumed and not moments_fit_bounds(model):
        raise InputError(
            "--assume restricts this variable to a range that its moments do not fit.", span=statement.span
        )
