package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/resource"

	defaults "github.com/cert-manager/cert-manager/internal/apis/config/controller/v1alpha1"
	"github.com/cert-manager/cert-manager/pkg/controller"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/acme"
	dnsutil "github.com/cert-manager/cert-manager/pkg/issuer/acme/dns/util"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

// The values that no flag sets here are upstream's defaults.
func controllerOptions(flags *pflag.FlagSet, args []string) (controller.ContextOptions, error) {
	var o controller.ContextOptions
	o.KubernetesAPIQPS, o.KubernetesAPIBurst = 20, 50
	o.ClusterIssuerAmbientCredentials = true
	o.ACMEHTTP01SolverRunAsNonRoot = true
	o.HTTP01SolverResourceRequestCPU = resource.MustParse("10m")
	o.HTTP01SolverResourceLimitsCPU = resource.MustParse("100m")
	o.HTTP01SolverResourceRequestMemory = resource.MustParse("64Mi")
	o.HTTP01SolverResourceLimitsMemory = resource.MustParse("64Mi")
	o.DNS01CheckAuthoritative = true
	o.DNS01CheckRetryPeriod = 10 * time.Second
	o.CopiedAnnotationPrefixes = []string{"*", "-kubectl.kubernetes.io/"}

	addIgnoredFlags(flags)
	flags.StringVar(&o.ClusterResourceNamespace, "cluster-resource-namespace", "kube-system", "")
	flags.StringVar(&o.HTTP01SolverImage, "acme-http01-solver-image", "", "")
	flags.StringSliceVar(&o.HTTP01SolverNameservers, "acme-http01-solver-nameservers", nil, "")
	flags.StringSliceVar(&o.DNS01Nameservers, "dns01-recursive-nameservers", dnsutil.RecursiveNameservers, "")
	flags.BoolVar(&o.EnableOwnerRef, "enable-certificate-owner-ref", false, "")
	flags.IntVar(&o.MaxConcurrentChallenges, "max-concurrent-challenges", 60, "")
	flags.BoolVar(&o.EnableGatewayAPI, "enable-gateway-api", false, "")
	flags.DurationVar(&o.CertificateRequestMinimumBackoffDuration, "certificate-request-minimum-backoff-duration", time.Hour, "")
	flags.DurationVar(&o.CertificateRequestMaximumBackoffDuration, "certificate-request-maximum-backoff-duration", 32*time.Hour, "")
	err := flags.Parse(args)
	return o, err
}

func runController(ctx context.Context, flags *pflag.FlagSet, args []string) error {
	workers := flags.Int("concurrent-workers", 5, "")
	options, err := controllerOptions(flags, args)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	factory, err := controller.NewContextFactory(ctx, options)
	if err != nil {
		return err
	}
	shared, err := factory.Build()
	if err != nil {
		return err
	}
	for _, name := range defaults.DefaultEnabledControllers {
		loop, err := controller.Known()[name](factory)
		if err != nil {
			return err
		}
		group.Go(func() error { return loop.Run(*workers, ctx) })
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	shared.HTTP01ResourceMetadataInformersFactory.Start(ctx.Done())
	if options.EnableGatewayAPI {
		shared.GWShared.Start(ctx.Done())
	}
	return group.Wait()
}
