package hca

// Crash ends all software on the adapter's host at once, as a loss of power does. Only the director may call it.
//
// Every context is closed with its QPs and regions, and gets no more completions or events. The MAD layers lose their agents: see
// [mad.Layer.Crash]. Nothing is sent, so peers find out by their time-outs. The adapter then serves new contexts and
// agents as after a reboot. Its links are the fabric's to take down, and its ports keep what the SM has set.
func (h *HCA) Crash() {
	h.host.cancel()
	h.ReloadPKeys()
	var contexts []*Context
	if v := h.verbs; v != nil {
		for _, q := range v.qps {
			if q != nil {
				q.destroy()
			}
		}
		for _, srq := range v.srqs {
			if srq != nil {
				srq.destroy()
			}
		}
		for _, cq := range v.cqs {
			if cq != nil {
				cq.destroy()
			}
		}
		for _, c := range v.contexts {
			c.use.ended = true
		}
		contexts, v.contexts, v.uars = v.contexts, nil, nil
	}
	for _, r := range h.memory {
		if r != nil {
			h.deregister(r)
		}
	}
	if h.kernel != nil {
		h.kernel.crash()
	}
	for _, c := range contexts {
		if c.onCrash != nil {
			c.onCrash()
		}
	}
}

// OnCrash has crashed called if [HCA.Crash] ends the context. The program is dead by then: this is for whoever
// reports on it.
func (c *Context) OnCrash(crashed func()) { c.onCrash = crashed }

// crash drops QP0 and QP1 of every port, which are made anew when they are next needed.
func (k *kernel) crash() {
	k.thread.free = 0
	for _, p := range k.ports {
		if p == nil {
			continue
		}
		for number, q := range p.queues {
			if q != nil {
				q.destroy()
				p.queues[number] = nil
			}
		}
		p.layer.Crash()
	}
}
