"""The parser of formulas and conditions. Where two readings are likely, it shows both and takes neither."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

from lmscli import limits
from lmscli.errors import InputError, LimitError, Source, Span, counted, suggestion
from lmscli.syntax import indices, letters, pasted
from lmscli.syntax.tokens import Token, bare_names, tokenize
from lmscli.syntax.tree import COMPARISONS, Array, Call, Name, Node, Number, Operation, operation
from lmscli.syntax.vocabulary import ALIASES, CONSTANTS, FUNCTIONS

FACTOR_STARTS = frozenset({"number", "name", "braced", "(", "√"})


def parse_formula(source: Source, callables: Collection[str] = ()) -> Node:
    """Parse one expression or condition, or raise InputError. `callables` are further names that take arguments."""
    parser = Parser(source, callables)
    parser.newline_is_space = True
    node = parser.formula()
    parser.finish()
    return node


def parse_formulas(source: Source, callables: Collection[str] = ()) -> list[Node]:
    """Parse expressions or conditions separated by commas, semicolons or new lines, or raise InputError."""
    parser = Parser(source, callables)
    parser.skip("newline")
    nodes = [parser.formula()]
    while parser.skip(",", ";", "newline") and parser.next.kind != "end":
        nodes.append(parser.formula())
    parser.finish()
    return nodes


class Parser:
    """A recursive-descent parser of formulas, in which a space multiplies. Each rule raises InputError at a fault."""

    def __init__(self, source: Source, callables: Collection[str] = ()) -> None:
        self.source = source
        self.has_indices = letters.are_indices_allowed()
        self.tokens = tokenize(source, self.has_indices)
        self.position = 0
        self.callables = callables
        self.depth = 0
        self.space_multiplies = True
        self.newline_is_space = False

    @property
    def next(self) -> Token:
        """The token that is to be read next."""
        while self.newline_is_space and self.tokens[self.position].kind == "newline":
            self.position += 1
        return self.tokens[self.position]

    @property
    def after_next(self) -> Token:
        """The token after the next one."""
        return self.tokens[min(self.position + 1, len(self.tokens) - 1)]

    def advance(self) -> Token:
        """Return the next token, and move past it."""
        token = self.next
        self.position += 1
        return token

    def skip(self, *kinds: str) -> bool:
        """Pass over any tokens of these kinds, and say whether there was one."""
        found = False
        while self.next.kind in kinds:
            self.advance()
            found = True
        return found

    def finish(self) -> None:
        """Raise InputError unless all the text has been read."""
        if self.next.kind != "end":
            raise self.unexpected()

    def unexpected(self) -> InputError:
        """Return the error for a next token that no rule can take."""
        token = self.next
        if token.kind in ("end", "newline"):
            return InputError("A value is missing here.", "Finish the expression.", token.span)
        if token.kind == "...":
            hint = "Give every entry, or read a file with @name."
            return InputError("Entries have been left out here.", hint, token.span)
        if token.kind in (")", "]"):
            hint = "Check that the brackets pair up and that no value is missing before it."
        else:
            hint = "Remove it, or put a value or an operator before it."
        return InputError(f"Unexpected {token.span.text!r}.", hint, token.span)

    @contextmanager
    def nested(self, newline_is_space: bool | None = None) -> Iterator[None]:
        """Count one more level of brackets. Raises LimitError past the deepest that is allowed."""
        self.depth += 1
        if self.depth > limits.NESTING:
            raise LimitError(f"This is nested past the limit of {limits.NESTING} levels.", span=self.next.span)
        outer = self.newline_is_space
        if newline_is_space is not None:
            self.newline_is_space = newline_is_space
        yield
        self.newline_is_space = outer
        self.depth -= 1

    def close(self, opener: Token) -> Span:
        """Pass the bracket that closes `opener`, and return the span between them. Raises InputError if none does."""
        closer = {"(": ")", "[": "]", "|": "|"}[opener.kind]
        if self.next.kind == closer:
            return opener.span.through(self.advance().span)
        if self.next.kind in ("end", ")", "]", ";"):
            raise InputError(f"This {opener.kind!r} is never closed.", f"Add {closer!r}.", opener.span)
        raise self.unexpected()

    def formula(self) -> Node:
        """Parse an expression or a condition. `test ? a : b`, as gnuplot writes it, is if(test, a, b)."""
        node = self._disjunction()
        if self.next.kind != "?":
            return node
        mark = self.advance()
        with self.nested():
            chosen = self.formula()
            if not self.skip(":"):
                raise InputError("This ? has no : after it.", "Write x < 0 ? 0 : x, or if(x < 0, 0, x).", mark.span)
            other = self.formula()
        return Call("if", (node, chosen, other), span=node.span.through(other.span))

    def _disjunction(self) -> Node:
        options = [self._conjunction()]
        while self.skip("or"):
            options.append(self._conjunction())
        return _joined("or", options)

    def _conjunction(self) -> Node:
        parts = [self._comparison()]
        while self.skip("and"):
            parts.append(self._comparison())
        return _joined("and", parts)

    def _comparison(self) -> Node:
        if self.next.kind == "not":
            word = self.advance()
            with self.nested():
                return _prefixed("not", word, self._comparison())
        left, links = self.sum(), []
        while self.next.kind in COMPARISONS:
            relation, right = self.advance().kind, self.sum()
            links.append(operation(relation, left, right))
            left = right
        return _joined("and", links) if links else left

    def sum(self) -> Node:
        """Parse terms joined by + and −."""
        terms = [self._product()]
        while self.next.kind in ("+", "-") and not self.sign_starts_entry(terms):
            sign = self.advance()
            term = self._product()
            terms.append(_prefixed("neg", sign, term) if sign.kind == "-" else term)
        return _joined("+", terms)

    def sign_starts_entry(self, terms: list[Node]) -> bool:
        """Return whether the next sign begins a new entry of a matrix."""
        return False

    def _product(self) -> Node:
        factors = [self._signed()]
        while True:
            token = self.next
            if token.kind in ("*", "/"):
                self.advance()
                factor = self._signed()
                factors.append(_prefixed("inv", token, factor) if token.kind == "/" else factor)
            elif token.kind == "[" and not token.after_space and not isinstance(factors[-1], Array | Name):
                factors.append(self._power())
            elif self._juxtaposed():
                factor = self._power()
                self._refuse_ambiguous(factors, token, factor)
                factors.append(factor)
            else:
                return _joined("*", factors)

    def _juxtaposed(self) -> bool:
        token = self.next
        return token.kind in FACTOR_STARTS and (self.space_multiplies or not token.after_space)

    def _refuse_ambiguous(self, factors: list[Node], first: Token, factor: Node) -> None:
        before = factors[-1]
        span = factors[0].span.through(factor.span)
        text, added = span.source.text, factor.span.text
        if first.kind == "number":
            raise InputError(f"An operator is missing before {first.text}.", "Write * for a product.", first.span)
        if isinstance(before, Number) and factor == Name("e") and not first.after_space:
            hint = f"Write {before.text}*e for the product, or give the exponent: {before.text}e3."
            raise InputError(f"{before.text}e is ambiguous.", hint, before.span.through(factor.span))
        if hint := _misspelt_number(before, factor, first):
            raise InputError(f"{span.text} is ambiguous.", hint, span)
        while isinstance(before, Operation) and before.operator == "neg" and not before.span.text.endswith(")"):
            before = before.operands[0]
        inner = _open_ended_part(before, first)
        if inner is not None:
            head = text[span.start : inner.span.start]
            whole = text[span.start : before.span.end]
            hint = f"Write ({whole})*{added} or {head}({inner.span.text}*{added})."
            raise InputError(f"{span.text} is ambiguous.", hint, span)

    def _signed(self) -> Node:
        if self.next.kind not in ("+", "-"):
            return self._power()
        sign = self.advance()
        with self.nested():
            operand = self._signed()
        return _prefixed("neg", sign, operand) if sign.kind == "-" else operand

    def _power(self) -> Node:
        base = self._postfixed()
        if self.next.kind != "^":
            return base
        self.advance()
        with self.nested():
            return operation("^", base, self._signed())

    def _postfixed(self) -> Node:
        node = self.atom()
        for _ in range(limits.NESTING):
            if self.next.kind not in ("superscript", "!", "'", "T"):
                break
            mark = self.advance()
            span = node.span.through(mark.span)
            if mark.kind == "!":
                if self.next.kind == "!":
                    raise InputError("!! is ambiguous.", "Write the product out, or use (n!)!.", self.next.span)
                node = Call("factorial", (node,), span=span)
            elif mark.kind in ("'", "T"):
                node = Operation(mark.kind, (node,), span=span)
            else:
                exponent: Node = Number(mark.text.lstrip("+-"), span=mark.span)
                node = operation("^", node, operation("neg", exponent) if mark.text[0] == "-" else exponent)
        return node

    def atom(self) -> Node:
        """Parse a number, a name, a call or a bracket."""
        token = self.next
        if token.kind not in FACTOR_STARTS and token.kind not in ("[", "|"):
            raise self.unexpected()
        self.advance()
        match token.kind:
            case "number":
                return Number(token.text, span=token.span)
            case "name":
                return self._name_or_call(token)
            case "braced":
                return Name(token.text, span=token.span)
            case "√":
                with self.nested():
                    operand = self.atom()
                return Call("sqrt", (operand,), span=token.span.through(operand.span))
            case "|":
                with self.nested():
                    return Call("abs", (self.sum(),), span=self.close(token))
            case "[":
                return self.array(token)
        items, span = self.arguments(token)
        if len(items) > 1:
            return Operation(",", items, span=span)
        return _respanned(items[0], span)

    def array(self, opener: Token) -> Node:
        """Parse `[a, b]`, `[[a, b], [c, d]]` or `[a, b; c, d]` inside a formula, where only commas part the entries."""
        outer, self.space_multiplies = self.space_multiplies, False
        with self.nested(newline_is_space=True):
            rows = [[self.sum()]]
            while self.next.kind in (",", ";"):
                if self.advance().kind == ";":
                    rows.append([])
                rows[-1].append(self.sum())
            if self.next.kind in FACTOR_STARTS:
                raise InputError("A comma is missing here.", "In a formula, commas part the entries.", self.next.span)
            span = self.close(opener)
        self.space_multiplies = outer
        return Array(tuple(map(tuple, rows)), span=span)

    def _name_or_call(self, token: Token) -> Node:
        word, opener = ALIASES.get(token.text, token.text), self.next
        if word not in self.callables and (special := self._indexed_or_pasted(token)):
            return special
        if opener.kind == "(" and not opener.after_space:
            word = pasted.FUNCTION_NAMES.get(word, word)
        if word in self.callables and (opener.kind == "(" or (opener.kind == "[" and not opener.after_space)):
            return self.call(word, token)
        if opener.kind == "(" and word in FUNCTIONS and not (opener.after_space and word in ("beta", "gamma")):
            call = self.call(word, token)
            least, most = FUNCTIONS[word]
            if not least <= len(call.arguments) <= (most or len(call.arguments)):
                wanted = counted(least, "argument") + ("" if most == least else " or more" if not most else " or two")
                hint = f"For a product write {word}*(…)." if word in ("beta", "gamma", "zeta") else ""
                raise InputError(f"{word} takes {wanted}, not {len(call.arguments)}.", hint, call.span)
            return call
        if opener.kind == "(" and not opener.after_space and word == "Phi":
            return letters.expanded(self.call(word, token))
        is_letter_before_bracket = opener.kind == "(" and len(token.span.text) == 1 and self._juxtaposed()
        if (
            is_letter_before_bracket
            and (word in ("u", "Q") or self._brackets_one_variable())
            and not self._is_bare(word)
        ):
            if word in ("u", "Q") and not opener.after_space:
                return letters.expanded(self.call(word, token))
            raise letters.ambiguous(token.span, self.arguments(self.advance())[1])
        if opener.kind == "(" and not opener.after_space and len(token.span.text) > 1:
            guess = suggestion(word, [*FUNCTIONS, *ALIASES, *self.callables])
            hint = f"{guess} For a product write {token.span.text}*(…).".strip()
            raise InputError(f"There is no function called {token.span.text}.", hint, token.span)
        return Name(token.text, span=token.span)

    def _indexed_or_pasted(self, token: Token) -> Node | None:
        """Parse the member of a family, the sum or the pasted function that this name opens, if it opens one."""
        word, opener = token.text, self.next
        if opener.after_space or opener.kind not in ("(", "["):
            return None
        if token.span.text in indices.SIGNS and opener.kind == "[":
            return self._sum_by_sign(token)
        if opener.kind == "[":
            return self.member(token) if self.has_indices else None
        if defined := pasted.defined_name(word, token.span.text):
            return pasted.written_out(self.call(defined, token), parse_formula)
        word = indices.SIGNS.get(token.span.text, word) if self.has_indices else word
        if word not in indices.REDUCTIONS or (word not in ("sum", "prod") and not self.has_indices):
            return None
        call = self.call(word, token)
        if word in ("max", "min") and len(call.arguments) > 1:
            return call
        call = indices.reduction(call)
        if self.has_indices:
            return call
        if len(call.arguments) == 1:
            hint = f"Write {word}(n^2, n, 1, 10). {word}(X) is for a model with a family, such as X[1..N]."
            raise InputError(f"{word} needs an index and its range here.", hint, call.span)
        return indices.written_out(call)

    def _sum_by_sign(self, sign: Token) -> Node:
        """Parse Σ[n=0..N-1](term), or the same with Π."""
        ends, span = self.arguments(self.advance())
        if self.next.kind != "(":
            raise InputError("The term of this sum needs round brackets.", "Write Σ[n=1..N](n^2).", span)
        terms, span = self.arguments(self.advance())
        call = indices.reduction(Call(indices.SIGNS[sign.span.text], terms + ends, span=sign.span.through(span)))
        return call if self.has_indices else indices.written_out(call)

    def member(self, name: Token) -> Node:
        """Parse the bracket of X[n] or X[1..N], after the name. A member such as X[1] is a name of its own."""
        places, span = self.arguments(self.advance())
        if len(places) > 1:
            raise InputError("A family has one index.", f"Write {name.text}[n] or {name.text}[1..N].", span)
        if (number := indices.integer_of(places[0])) is not None:
            return Name(f"{name.text}[{number}]", span=name.span.through(span))
        return Operation(indices.INDEX, (Name(name.text, span=name.span), places[0]), span=name.span.through(span))

    def _brackets_one_variable(self) -> bool:
        """Return whether the bracket that opens next holds a name and nothing else."""
        match self.tokens[self.position + 1 : self.position + 3]:
            case [Token("name" | "braced", name), Token(")")]:
                return name not in CONSTANTS
        return False

    def _is_bare(self, name: str) -> bool:
        return name in self._bare_names or letters.is_bare_in_problem(name)

    @cached_property
    def _bare_names(self) -> set[str]:
        return bare_names(self.source.text)

    def call(self, function: str, name: Token) -> Call:
        """Parse the arguments after the name of a function."""
        arguments, span = self.arguments(self.advance())
        return Call(function, arguments, span=name.span.through(span))

    def arguments(self, opener: Token) -> tuple[tuple[Node, ...], Span]:
        """Parse the items in a bracket that has been opened, and return them with the span of the bracket."""
        with self.nested(newline_is_space=True):
            items = [self._argument()]
            while self.next.kind == ",":
                self.advance()
                items.append(self._argument())
            if self.next.kind in FACTOR_STARTS:
                hint = "Write * for a product, or a comma between values."
                raise InputError("An operator is missing here.", hint, self.next.span)
            return tuple(items), self.close(opener)

    def _argument(self) -> Node:
        node = self.formula()
        if self.skip(".."):
            if isinstance(node, Operation) and node.operator == "=":
                return operation("=", node.operands[0], operation(indices.RANGE, node.operands[1], self.sum()))
            return operation(indices.RANGE, node, self.sum())
        if self.next.kind in (":", "|"):
            return operation(":" if self.advance().kind == ":" else "given", node, self.formula())
        return node


def _joined(operator: str, operands: list[Node] | list[Operation]) -> Node:
    return operands[0] if len(operands) == 1 else operation(operator, *operands)


def _prefixed(operator: str, token: Token, operand: Node) -> Node:
    return Operation(operator, (operand,), span=token.span.through(operand.span))


def _respanned(node: Node, span: Span) -> Node:
    """Return the same node with a span that takes in its brackets."""
    return type(node)(**{**vars(node), "span": span})


def _misspelt_number(before: Node, factor: Node, first: Token) -> str:
    """Return advice, if this product is likelier a number or a vector written as another language or a book would."""
    if isinstance(before, Name) and isinstance(factor, Operation) and factor.operator == ",":
        return f"For a vector leave out {before.name}; for a multiple of one write {before.name}*{factor.span.text}."
    if isinstance(before, Operation) and before.operator == "neg":
        before = before.operands[0]
    if not isinstance(before, Number) or first.after_space:
        return ""
    rest = factor.span.source.text[factor.span.start :]
    if re.match(r"[xX]10(\^|\*\*|[⁻⁰¹²³⁴-⁹])", rest) or (
        re.match(r"[dD][-+]\d", rest) and (before.text == "1" or "." in before.text)
    ):
        return f"Write a power of ten as {before.text}e-3, and a product with *."
    if before.text == "0" and first.kind == "name" and first.text not in ("i", "j"):
        return "Write numbers in decimal, and a product with *."
    if "." in before.text and re.match(r"\(\d+\)", rest):
        return "Write a repeating decimal as a fraction, leave out an uncertainty, and write a product with *."
    return ""


def _open_ended_part(before: Node, following: Token) -> Node | None:
    """Return the divisor, exponent or radicand that a factor written straight after `before` could belong to."""
    match before:
        case Operation("inv", (divisor,)):
            return divisor
        case Operation("^", (base, exponent)) if _ends_together(before, exponent):
            if exponent.span.text[-1] in ")⁰¹²³⁴⁵⁶⁷⁸⁹":
                return None
            # x^2(1-x) and x^2 y have one usual reading; e^2(1-x) and x^2y do not.
            is_variable_power = isinstance(exponent, Number) and base != Name("e") and not isinstance(base, Number)
            clear = is_variable_power and (following.kind == "(" or following.after_space)
            return None if clear or (following.after_space and not isinstance(exponent, Operation)) else exponent
        case Call("sqrt", (radicand,)) if before.span.text[0] == "√" and radicand.span.text[-1] != ")":
            return None if following.after_space else radicand
    return None


def _ends_together(whole: Node, part: Node) -> bool:
    return whole.span.end == part.span.end
