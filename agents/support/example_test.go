package support_test

import (
	"context"
	"fmt"
)

// A call that a crash cut off comes again with the same key. A second request has another.
func ExampleSampleShop_Refund() {
	shop := sampleShop()
	for _, key := range []string{"first", "first", "second"} {
		order, err := shop.Refund(context.Background(), "customer-1", "A-1003", key)
		fmt.Println(order.Total, err)
	}
	// Output:
	// 42.00 EUR <nil>
	// 42.00 EUR <nil>
	// 42.00 EUR order A-1003 was refunded before
}
