"""Operations that every front end can use. Each lowers to primitives, and knows no peer's signatures."""
