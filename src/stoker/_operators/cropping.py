from stoker._operators.declaration import operator


@operator("crop")
def crop():
    raise NotImplementedError


@operator("slice")
def slice_():
    raise NotImplementedError


@operator("flip")
def flip():
    raise NotImplementedError


@operator("crop_mirror_normalize")
def crop_mirror_normalize():
    raise NotImplementedError
