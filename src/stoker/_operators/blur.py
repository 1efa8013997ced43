from stoker._operators.declaration import operator


@operator("gaussian_blur")
def gaussian_blur():
    raise NotImplementedError
