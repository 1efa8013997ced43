from stoker._operators.declaration import operator


@operator("random.coin_flip")
def coin_flip():
    raise NotImplementedError


@operator("random.uniform")
def uniform():
    raise NotImplementedError


@operator("random.normal")
def normal():
    raise NotImplementedError
