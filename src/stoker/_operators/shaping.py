from stoker._operators.declaration import operator


@operator("cast")
def cast():
    raise NotImplementedError


@operator("cat")
def cat():
    raise NotImplementedError


@operator("stack")
def stack():
    raise NotImplementedError


@operator("transpose")
def transpose():
    raise NotImplementedError


@operator("reshape")
def reshape():
    raise NotImplementedError
