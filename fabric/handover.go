package fabric

// HandOver ends what [Fabric.Activate] began, for a subnet manager has appeared: a link that comes up from now on
// stays in the Init state until that has configured it.
func (f *Fabric) HandOver() { f.keepActive = false }
