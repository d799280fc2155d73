# The corpus's own n-gram model, of model.vocabulary subwords and model.order.
{}
