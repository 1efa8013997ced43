from stoker._operators.declaration import operator


@operator("resize")
def resize():
    raise NotImplementedError


@operator("random_resized_crop")
def random_resized_crop():
    raise NotImplementedError
