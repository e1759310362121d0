"""Who bought what: Purchases, and Online Retail as its stand-in."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from sherwood.errors import InputError, unknown
from sherwood.replication.loaders.common import SEED, Data, Reader, categorical, locate, reading

STYLES = 20
_MEMORY_LIMIT = "2GB"


@dataclass(frozen=True, kw_only=True)
class Shop:
    """A file's columns, and how many lines a product or customer needs in order to be kept."""

    customer: str
    product: str
    quantity: str
    least_of_product: int
    least_of_customer: int


_RETAIL = Shop(
    customer="CustomerID",
    product="StockCode",
    quantity="Quantity",
    least_of_product=532,
    least_of_customer=20,
)


def find_purchases(folder: Path | None, product: str) -> Reader:
    shop = Shop(
        customer="id",
        product=product,
        quantity="purchasequantity",
        least_of_product=750_000,
        least_of_customer=500,
    )
    return partial(_read, locate(folder, "transactions.csv"), shop)


def find_retail(folder: Path | None) -> Reader:
    return partial(_read, locate(folder, "Online Retail.xlsx", "online_retail.csv"), _RETAIL)


def _read(path: Path, shop: Shop) -> Data:
    bought = baskets(path, shop)
    if len(bought.drop_duplicates()) < STYLES:
        raise InputError(
            f"{path.name} gives too few different baskets for {STYLES} styles. Only products with "
            f"{shop.least_of_product:,} lines and customers with {shop.least_of_customer:,} are "
            "kept, so give the whole file."
        )
    # More threads would sum in another order, and a stopped run would meet other styles.
    with threadpool_limits(1):
        styles = GaussianMixture(STYLES, random_state=SEED).fit_predict(bought.to_numpy(float))
    return categorical(bought.add_prefix(f"{shop.product} ").assign(style=styles))


def baskets(path: Path, shop: Shop) -> pd.DataFrame:
    """Return customers by products, 1 where bought. The file is streamed twice, never held."""
    with tempfile.TemporaryDirectory() as spill, reading(path):
        config = {"memory_limit": _MEMORY_LIMIT, "temp_directory": spill}
        with duckdb.connect(config={**config, "preserve_insertion_order": False}) as database:
            _lines(database, path, shop).create_view("lines")
            database.execute(
                """CREATE TABLE kept AS SELECT customer, product FROM lines
                GROUP BY GROUPING SETS (customer, product)
                HAVING count(*) >= CASE WHEN product IS NULL THEN ? ELSE ? END""",
                [shop.least_of_customer, shop.least_of_product],
            )
            customers, products = (_numbered(database, name) for name in ("customer", "product"))
            pairs = database.sql(
                """SELECT DISTINCT customers.position AS row, products.position AS col
                FROM lines JOIN customers USING (customer) JOIN products USING (product)"""
            ).fetchnumpy()
    bought = np.zeros((len(customers), len(products)), dtype=np.int8)
    bought[pairs["row"], pairs["col"]] = 1
    return pd.DataFrame(bought, index=customers, columns=products)


def _lines(database: duckdb.DuckDBPyConnection, path: Path, shop: Shop) -> duckdb.DuckDBPyRelation:
    """The lines that are purchases: not returns, and by a known customer."""
    if path.suffix.lower() == ".xlsx":
        table = database.from_df(pd.read_excel(path, engine="calamine", dtype=str).astype(object))
    else:
        table = database.read_csv(str(path), header=True, sep=",", all_varchar=True)
    for name in (shop.customer, shop.product, shop.quantity):
        if name not in table.columns:
            raise unknown(f"{path.name} column", name, table.columns)
    column: Callable[[str], duckdb.Expression] = duckdb.ColumnExpression
    return (
        table.select(
            column(shop.customer).alias("customer"),
            column(shop.product).alias("product"),
            column(shop.quantity).alias("quantity"),
        )
        .filter("customer IS NOT NULL AND product IS NOT NULL AND quantity::DOUBLE > 0")
        .select("customer, product")
    )


def _numbered(database: duckdb.DuckDBPyConnection, name: str) -> list[str]:
    database.execute(
        f"""CREATE TABLE {name}s AS
        SELECT {name}, (row_number() OVER (ORDER BY {name}) - 1)::INTEGER AS position
        FROM kept WHERE {name} IS NOT NULL"""
    )
    return [key for key, _ in database.table(f"{name}s").order("position").fetchall()]
