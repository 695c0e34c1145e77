"""What pydantic would take or drop behind the schema's back."""

# ruff: noqa: UP007, UP045 - Python 3.9 evaluates these
import unittest
from dataclasses import dataclass
from typing import Annotated, Literal, Optional, Union

import plughost
from plughost.testing import FakeContext
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, SecretStr
from pydantic.alias_generators import to_camel
from pydantic.dataclasses import dataclass as checked_dataclass
from pydantic.json_schema import SkipJsonSchema
from test_results import returned_as
from test_types import echo_of, entry_of
from typing_extensions import TypedDict

CAMEL = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Payment(BaseModel):
    model_config = CAMEL
    max_amount: int = 1
    n: int = Field(1, validation_alias=AliasChoices("n", "count", AliasPath("deep", 0)))
    admin: SkipJsonSchema[bool] = False


@checked_dataclass(config=CAMEL)
class Limit:
    max_amount: int = 1


@dataclass
class Plain:
    max_amount: int = 1


class Keys(TypedDict, total=False):
    max_amount: int


class Holder(BaseModel):
    model_config = CAMEL
    payments: dict[str, list[Optional[Payment]]] = {}
    plain: Optional[Plain] = None
    keys: Keys = {}
    inner: Optional["Holder"] = None


class Cat(BaseModel):
    kind: Literal["cat"]
    n: int = Field(1, validation_alias=AliasChoices("n", "count"))


class Dog(BaseModel):
    kind: Literal["dog"]
    count: int


class Ok(BaseModel):
    id: int


class Partial(Ok):
    failed: list[str]


def echo(hint, value):
    return FakeContext().run(echo_of(hint, []), {"value": value})


class Pydantic(unittest.TestCase):
    def test_only_the_name_in_the_schema_sets_a_field(self):
        pet = Annotated[Union[Cat, Dog], Field(discriminator="kind")]
        for hint, given, message in [
            (Payment, {"max_amount": 500}, "'max_amount' is not in the schema: write 'maxAmount'"),
            (Payment, {"count": 500}, "write 'n'"),
            (Payment, {"deep": [500]}, "write 'n'"),
            (Payment, {"admin": True}, "'admin' is not in the schema$"),
            (Limit, {"max_amount": 500}, "write 'maxAmount'"),
            (Holder, {"inner": {"payments": {"a": [{"count": 5}]}}}, r"inner.payments.a\[0\]"),
            (Holder, {"plain": {"max_amount": 500}}, "write 'maxAmount'"),
            (Holder, {"keys": {"max_amount": 500}}, "write 'maxAmount'"),
            (pet, {"kind": "cat", "count": 500}, "write 'n'"),
        ]:
            with self.subTest(given), self.assertRaisesRegex(plughost.Error, message):
                echo(hint, given)
        self.assertEqual(echo(Limit, {"maxAmount": 500}), {"maxAmount": 500})
        self.assertEqual(echo(pet, {"kind": "dog", "count": 2}), {"kind": "dog", "count": 2})

    def test_one_name_sets_one_field(self):
        class Renamed(BaseModel):
            id: int = Field(0, alias="key")
            owner: int = Field(alias="id")

        class Loose(Renamed):
            model_config = ConfigDict(populate_by_name=True)

        self.assertEqual(echo(Renamed, {"id": 5}), {"key": 0, "id": 5})
        with self.assertRaisesRegex(plughost.Error, "'id' would set two fields"):
            echo(Loose, {"id": 5})

    def test_a_field_without_a_name_fails_the_load(self):
        class Nested(BaseModel):
            first: int = Field(1, validation_alias=AliasPath("items", 0))

        with self.assertRaisesRegex(plughost.Error, "give it a plain alias"):
            entry_of(echo_of(Nested, []))

    def test_a_subclass_in_a_union_keeps_its_fields(self):
        partial = {"id": 1, "failed": ["x"]}
        self.assertEqual(returned_as(Union[Ok, Partial], Partial(**partial)), partial)
        self.assertEqual(echo(Union[Ok, Partial], partial), partial)

    def test_a_model_goes_to_the_host_but_not_as_stars(self):
        class Login(BaseModel):
            password: SecretStr

        ctx = FakeContext(tools={"t": None})
        ctx.call_tool("t", {"limit": Limit(2), "ok": Ok(id=1)})
        self.assertEqual(ctx.calls[0].args, {"limit": {"maxAmount": 2}, "ok": {"id": 1}})
        with self.assertRaisesRegex(TypeError, "get_secret_value"):
            ctx.call_tool("t", Login(password="hunter2"))

    def test_an_excluded_field_is_not_lost(self):
        class Inner(BaseModel):
            hidden: int = Field(0, exclude=True)

        class Outer(BaseModel):
            items: list[Inner]

        with self.assertRaisesRegex(TypeError, "Inner.hidden"):
            FakeContext(tools={"t": None}).call_tool("t", Outer(items=[Inner(hidden=7)]))
